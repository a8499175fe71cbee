#!/bin/sh
# Builds the release archives and their checksums.
#
#   deploy/release.sh [DIR [OS/ARCH ...]]
#
# DIR is dist, and the platforms are all four, unless given. VERSION overrides git's.
set -eu

root=$(cd "$(dirname "$0")/.." && pwd)
dist=${1:-$root/dist}
[ $# -eq 0 ] || shift
[ $# -gt 0 ] || set -- linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
version=${VERSION:-$(git -C "$root" describe --tags --always --dirty)}

mkdir -p "$dist"
dist=$(cd "$dist" && pwd)
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT

for platform; do
	os=${platform%/*} arch=${platform#*/}
	name=hivetail_${version#v}_${os}_$arch
	CGO_ENABLED=0 GOOS=$os GOARCH=$arch go build -C "$root" -trimpath \
		-ldflags "-s -w -X main.release=$version" -o "$stage/$name/hivetail" ./cmd/hivetail
	cp "$root/LICENSE" "$stage/$name/"
	tar -C "$stage" -czf "$stage/$name.tar.gz" "$name"
	echo "$dist/$name.tar.gz"
done

cd "$stage"
shasum -a 256 -- *.tar.gz >checksums.txt
mv -- *.tar.gz checksums.txt "$dist/"
