#!/bin/sh
# Installs OpenFAST, TurbSim and the NREL 5 MW turbine with its controller, on Linux.
# Usage: sh install.sh [FOLDER]    The study files look in tools/ beside this script, which is the default.
set -eu

OPENFAST=5.0.0
ROSCO=2.10.6 # Its wheel holds the turbine in the format of OpenFAST 5. The conda package has an older format.

folder=${1:-$(dirname "$0")/tools}
mkdir -p "$folder"
folder=$(cd "$folder" && pwd)

# Each step leaves a mark when it has finished, so one that was interrupted starts afresh.
if [ ! -e "$folder/openfast/.installed-$OPENFAST" ]; then
    conda=$(command -v micromamba || command -v mamba || command -v conda) || {
        echo "OpenFAST comes from conda-forge. Put micromamba, mamba or conda on PATH, and run this again." >&2
        exit 2
    }
    rm -rf "$folder/openfast"
    "$conda" create --yes --quiet --prefix "$folder/openfast" --override-channels -c conda-forge "openfast=$OPENFAST"
    touch "$folder/openfast/.installed-$OPENFAST"
fi

if [ ! -e "$folder/rosco/.installed-$ROSCO" ]; then
    python=${PYTHON:-python3}
    "$python" -m pip --version >/dev/null || {
        echo "The turbine comes from a wheel. Set PYTHON to a Python that has pip, and run this again." >&2
        exit 2
    }
    rm -rf "$folder/rosco"
    # Only its data and controller library are used, so neither its dependencies nor this Python's version matter.
    "$python" -m pip install --quiet --no-deps --no-compile --only-binary :all: --python-version 3.13 \
        --target "$folder/rosco" "rosco==$ROSCO"
    touch "$folder/rosco/.installed-$ROSCO"
fi

echo "OpenFAST $OPENFAST and the turbine are in $folder"
