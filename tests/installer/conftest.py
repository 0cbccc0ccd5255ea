import sysconfig

import pytest

from installer.bundle import LAMBDA_PLATFORM, build_package


@pytest.fixture(scope="session")
def package(tmp_path_factory, installer_environment):
    """What `make package` writes, over the remains of an earlier build."""
    folder = tmp_path_factory.mktemp("dist")
    (folder / "stale.zip").touch()
    # The emulator runs Lambdas on this machine, which may be unable to load Lambda's libraries.
    platform = LAMBDA_PLATFORM if sysconfig.get_platform() == "linux-x86_64" else None
    return build_package(folder, platform, installer_environment)
