#!/usr/bin/env bash
# snapshot.sh FOLDER: makes a Git repository of the working tree as it is now, to install from by URL.
set -euo pipefail

git init --quiet "$1"
git --git-dir="$1/.git" --work-tree=. add --all
git -C "$1" -c user.name=CI -c user.email=ci@localhost commit --quiet --no-gpg-sign --message=Snapshot
git -C "$1" reset --quiet --hard
