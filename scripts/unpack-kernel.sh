#!/bin/sh
# Unpacks a distribution kernel into the folder $1, and links it as $1/vmlinuz. Nothing is installed.
# With $2, it comes from that Debian suite, through the mirror that this machine's own apt uses.
set -eu
mkdir -p "$1"
cd "$1"
. /etc/os-release
package=linux-image-$(dpkg --print-architecture)
[ "$ID" != ubuntu ] || package=linux-image-virtual

# apt keeps its lists in a folder of ours, so this needs no root and changes nothing else.
mkdir -p apt/lists/partial apt/cache
: > apt/status
set -- "${2:-}" -qq -o "Dir::State::Lists=$PWD/apt/lists" -o "Dir::Cache=$PWD/apt/cache" \
    -o "Dir::State::Status=$PWD/apt/status" -o "APT::Sandbox::User=$(id -un)" -o Acquire::Languages=none
suite=$1
shift
if [ -n "$suite" ]; then
    mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Label: Debian' | head -n 1)
    [ -n "$mirror" ] || { echo "The kernel of $suite needs a Debian mirror among apt's sources." >&2; exit 1; }
    echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $suite main" > apt/sources.list
    set -- "$@" -o "Dir::Etc::SourceList=$PWD/apt/sources.list" -o Dir::Etc::SourceParts=/dev/null
fi
apt-get "$@" update 2>/dev/null || true  # a source that has nothing to do with kernels may be down

image=$(apt-cache "$@" depends "$package" | grep -om1 'linux-image-[0-9].*')
# Ubuntu, and Debian from 7.x on, keep the image and the modules in further packages.
parts=$(apt-cache "$@" depends "$image" | sed -n 's/^ *Depends: \(linux-\(binary\|modules\)-[0-9].*\)/\1/p')
# shellcheck disable=SC2086
apt-get "$@" download "$image" $parts
for file in *.deb; do dpkg-deb -x "$file" . && rm "$file"; done
rm -r apt
for found in usr/lib/modules/*/vmlinuz boot/vmlinuz-*; do
    if [ -f "$found" ]; then ln -sf "$found" vmlinuz && exit; fi
done
echo "$image holds no kernel image." >&2
exit 1
