"""Shell commands that must succeed."""

import subprocess


def shell(script, folder, **options):
    done = subprocess.run(script, shell=True, cwd=folder, capture_output=True, **options)
    assert done.returncode == 0, (done.stdout + done.stderr).decode(errors="replace")
    return done
