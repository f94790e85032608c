"""Build the sdist and the wheel, and use the wheel as a newcomer would: no extras, no checkout."""

import os
import re
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

PROJECT = Path(__file__).resolve().parent.parent
MISSING_EXTRA = """
import resp
try:
    result.plot(result.reasons()["row"].iloc[0])
except resp.MissingExtraError as error:
    assert "'plot' extra" in str(error), error
else:
    raise AssertionError("matplotlib should not come with the plain package")
"""


def main() -> None:
    with tempfile.TemporaryDirectory(prefix="wheel check ") as name:
        folder = Path(name)

        def run(*command: object) -> None:
            subprocess.run([str(part) for part in command], cwd=folder, check=True, timeout=900)

        # Without options, `build` makes the wheel from the sdist, which checks both.
        run(sys.executable, "-m", "build", "--quiet", "--outdir", folder, PROJECT)
        venv.create(folder / "env", with_pip=True)
        scripts = folder / "env" / ("Scripts" if os.name == "nt" else "bin")
        (wheel,) = folder.glob("*.whl")
        pins = PROJECT / "requirements.txt"
        run(
            scripts / "python", "-m", "pip", "install", "--quiet", "--no-compile", "-c", pins, wheel
        )
        demo = subprocess.check_output([scripts / "resp", "demo"], cwd=folder, text=True)
        _, *printed_command = demo.splitlines()[-1].split()
        run(scripts / "resp", *printed_command)
        readme = (PROJECT / "README.md").read_text(encoding="utf-8")
        example = re.findall(r"```python\n(.*?)```", readme, re.DOTALL)[0]
        run(scripts / "python", "-c", example + MISSING_EXTRA)
    print("The wheel works with no extras.")


if __name__ == "__main__":
    main()
