from importlib.metadata import version

import stapes


def test_the_package_its_metadata_and_the_program_agree_on_the_version(run_cli):
    assert stapes.__version__ == version("stapes")
    assert run_cli("--version").out == f"stapes {stapes.__version__}\n"
