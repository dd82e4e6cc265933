# shellcheck shell=bash
# Installs pinned outside parts, once for each list of packages.

CACHE=${TOOLSIGHT_CI_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/toolsight-ci}
export PIP_DISABLE_PIP_VERSION_CHECK=1 npm_config_update_notifier=false DO_NOT_TRACK=1

# The toolsight that is checked. .ci/run names an optimised one; a check that is run alone takes the debug build.
export PATH=${TOOLSIGHT_BIN_DIR:-$PWD/target/debug}:$PATH

# cached INSTALLER PACKAGE…: prints the folder that `INSTALLER FOLDER PACKAGE…` has filled.
cached() {
  local folder
  folder=$CACHE/$1-$(printf '%s\n' "$@" | sha256sum | cut -c1-12)
  if [ ! -e "$folder/.complete" ]; then
    { rm -rf "$folder" && mkdir -p "$folder" && "$1" "$folder" "${@:2}" && touch "$folder/.complete"; } >&2 || return
  fi
  echo "$folder"
}

venv() { python3 -m venv "$1" && "$1/bin/pip" install --quiet --no-compile "${@:2}"; }
node_modules() { npm install --prefix "$1" --silent --no-audit --no-fund "${@:2}"; }
# Without dependencies, so each package that is needed must be named.
conda() { micromamba create --quiet --yes --no-deps --prefix "$1/env" --override-channels --channel conda-forge "${@:2}"; }

# debian PACKAGE…: installs the Debian packages that are missing.
debian() {
  dpkg -s "$@" >/dev/null 2>&1 && return
  local as_root=()
  [ "$(id -u)" = 0 ] || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "$@" >/dev/null
}
