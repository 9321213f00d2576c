"""The `sweep` command."""

import os
import sys

from ._node import node_command


def main() -> None:
    command = node_command("main")
    os.execvp(command[0], command + sys.argv[1:])


if __name__ == "__main__":
    main()
