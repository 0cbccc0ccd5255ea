from typing import Any

from ...model.forecast import Part
from ..records import ArnService, Calls, Probe, ResourceType, stateless


def _is_protected(call: Calls, part: Part) -> Any:
    reply = call(
        "ec2:DescribeInstanceAttribute",
        InstanceId=part.physical_id,
        Attribute="disableApiTermination",
    )
    return reply["DisableApiTermination"]["Value"]


TYPES = [
    ResourceType("AWS::EC2::EIP", stateless=True, id_prefix="eipalloc"),
    ResourceType(
        "AWS::EC2::Instance",
        protection=Probe(
            _is_protected,
            ["ec2:DescribeInstanceAttribute"],
            not_found=["InvalidInstanceID.NotFound"],
        ),
        id_prefix="i",
        left_running="stopping it can lose data and its address",
    ),
    ResourceType("AWS::EC2::InternetGateway", stateless=True, id_prefix="igw"),
    ResourceType("AWS::EC2::LaunchTemplate", stateless=True, id_prefix="lt"),
    ResourceType("AWS::EC2::NatGateway", stateless=True, id_prefix="nat"),
    ResourceType("AWS::EC2::NetworkAcl", stateless=True, id_prefix="acl"),
    ResourceType("AWS::EC2::NetworkInterface", stateless=True, id_prefix="eni"),
    ResourceType("AWS::EC2::PrefixList", stateless=True, id_prefix="pl", shareable=True),
    ResourceType("AWS::EC2::RouteTable", stateless=True, id_prefix="rtb"),
    ResourceType("AWS::EC2::SecurityGroup", stateless=True, id_prefix="sg"),
    ResourceType("AWS::EC2::Subnet", stateless=True, id_prefix="subnet", shareable=True),
    ResourceType("AWS::EC2::TransitGateway", stateless=True, id_prefix="tgw", shareable=True),
    ResourceType("AWS::EC2::TransitGatewayAttachment", stateless=True, id_prefix="tgw-attach"),
    ResourceType("AWS::EC2::TransitGatewayRouteTable", stateless=True, id_prefix="tgw-rtb"),
    ResourceType("AWS::EC2::TransitGatewayVpcAttachment", stateless=True, id_prefix="tgw-attach"),
    ResourceType("AWS::EC2::VPC", stateless=True, id_prefix="vpc", shareable=True),
    ResourceType("AWS::EC2::VPCDHCPOptionsAssociation", stateless=True, is_attachment=True),
    ResourceType("AWS::EC2::VPCEndpoint", stateless=True, id_prefix="vpce"),
    ResourceType(
        "AWS::EC2::VPCEndpointService", stateless=True, id_prefix="vpce-svc", shareable=True
    ),
    ResourceType("AWS::EC2::VPCEndpointServicePermissions", stateless=True, is_attachment=True),
    ResourceType("AWS::EC2::VPCGatewayAttachment", stateless=True, is_attachment=True),
    ResourceType("AWS::EC2::VPCPeeringConnection", stateless=True, id_prefix="pcx"),
    ResourceType("AWS::EC2::VPNGateway", stateless=True, id_prefix="vgw"),
    ResourceType("AWS::EC2::Volume", takes_snapshots=True, id_prefix="vol"),
    *stateless(
        "EC2",
        """CustomerGateway DHCPOptions EIPAssociation EgressOnlyInternetGateway FlowLog
        NetworkAclEntry PlacementGroup Route SecurityGroupEgress SecurityGroupIngress
        SubnetCidrBlock SubnetNetworkAclAssociation SubnetRouteTableAssociation
        TransitGatewayRoute TransitGatewayRouteTableAssociation
        TransitGatewayRouteTablePropagation VPCCidrBlock VPNGatewayRoutePropagation
        VolumeAttachment""",
    ),
]
ARNS = [ArnService("ec2", lambda resource: resource.rpartition("/")[2])]
