"""Running a scraper's update_table command on the table `t.csv` in a folder."""

import subprocess
import sys

from click.testing import CliRunner


def update(module, folder, reply, *options):
    (folder / "reply.json").write_bytes(reply)
    return CliRunner().invoke(module.main, [str(folder / "reply.json"), "--table", str(folder / "t.csv"), *options])


def update_from_a_pipe(module, folder, reply, date):
    command = [sys.executable, "-m", module.__name__, "-", "--table", folder / "t.csv", "--date", date]
    subprocess.run(command, input=reply, text=True, check=True)
    return (folder / "t.csv").read_text()
