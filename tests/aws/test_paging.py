"""Each way of paging, with the tokens that the service's API reference gives."""

import pytest

from chalicelib.aws.paging import paged, pages
from chalicelib.errors import AwsError


def replying(*replies):
    def call(_action, /, **params):
        call.asked.append(params)
        return replies[len(call.asked) - 1]

    call.asked = []
    return call


@pytest.mark.parametrize(
    ("action", "first", "sent"),
    [
        ("cloudformation:DescribeStacks", {"NextToken": "t"}, {"NextToken": "t"}),
        ("rds:DescribeDBInstances", {"Marker": "t"}, {"Marker": "t"}),
        ("lambda:ListFunctions", {"NextMarker": "t"}, {"Marker": "t"}),
        ("elasticloadbalancing:DescribeListeners", {"NextMarker": "t"}, {"Marker": "t"}),
        ("ecr:ListImages", {"nextToken": "t"}, {"nextToken": "t"}),
        ("apigateway:GetRestApis", {"position": "t"}, {"position": "t"}),
        ("iam:ListRoles", {"IsTruncated": True, "Marker": "t"}, {"Marker": "t"}),
        (
            "cloudfront:ListDistributions",
            {"DistributionList": {"NextMarker": "t"}},
            {"Marker": "t"},
        ),
        ("dynamodb:Query", {"LastEvaluatedKey": {"k": 1}}, {"ExclusiveStartKey": {"k": 1}}),
        (
            "s3:ListBucketVersions",
            {"IsTruncated": True, "NextKeyMarker": "k", "NextVersionIdMarker": "v"},
            {"KeyMarker": "k", "VersionIdMarker": "v"},
        ),
        # botocore has no paginator for these.
        ("events:ListEventBuses", {"NextToken": "t"}, {"NextToken": "t"}),
        ("wafv2:ListWebACLs", {"NextMarker": "t"}, {"NextMarker": "t"}),
        ("route53:ListReusableDelegationSets", {"Marker": "", "NextMarker": "t"}, {"Marker": "t"}),
    ],
)
def test_an_empty_page_leads_to_the_next(action, first, sent):
    call = replying(first, {"Found": {"Items": [1, 2]}})
    assert list(paged(call, action, "Found.Items", key="same")) == [1, 2]
    assert call.asked == [{"key": "same"}, {"key": "same", **sent}]


def test_a_token_that_the_last_reply_left_out_is_not_sent_again():
    name = {"IsTruncated": True, "NextRecordType": "A"}
    call = replying(
        name | {"NextRecordName": "a", "NextRecordIdentifier": "blue"},
        name | {"NextRecordName": "b"},
        {"IsTruncated": False},
    )
    assert [more for _, more in pages(call, "route53:ListResourceRecordSets")] == [
        True,
        True,
        False,
    ]
    assert call.asked[2] == {"StartRecordName": "b", "StartRecordType": "A"}


def test_the_flag_ends_a_listing_whose_token_is_its_last_item():
    call = replying(*({"IsTruncated": key == "a", "Contents": [{"Key": key}]} for key in "ab"))
    assert list(paged(call, "s3:ListObjects", "Contents[].Key")) == ["a", "b"]
    assert call.asked == [{}, {"Marker": "a"}]


@pytest.mark.parametrize("reply", [{"IsTruncated": True}, {"IsTruncated": True, "Marker": "same"}])
def test_a_listing_that_cannot_be_finished_is_an_error(reply):
    with pytest.raises(AwsError, match="no way to the next"):
        list(paged(replying(reply, reply), "iam:ListRoles", "Roles"))


@pytest.mark.parametrize("action", ["route53:ListHostedZonesByName", "s3:Nothing", "nobody:List"])
def test_a_listing_whose_tokens_are_unknown_fails_even_on_one_page(action):
    with pytest.raises(AwsError, match="how it is paged"):
        list(paged(replying({}), action, "Items"))


def test_a_page_that_nobody_wants_is_not_asked_for():
    call = replying({"imageIds": [1], "nextToken": "t"})
    assert next(paged(call, "ecr:ListImages", "imageIds")) == 1
    assert len(call.asked) == 1
