# shellcheck shell=bash
# Fetches packages from other Debian suites without changing this system's apt sources.

# debian_lists DIR ARCH SUITE...: writes DIR/apt.conf, for `apt-get -c`, and gets its package lists.
# Packages resolve as on an empty system, so they are for unpacking, not for installing.
debian_lists() {
    local dir=$1 arch=$2 mirror suite kind
    shift 2
    # shellcheck disable=SC2016 # apt expands $(REPO_URI)
    mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' \
        "Release: $(debian_codename)" 'Created-By: Packages' | sed -n 1p)
    [ -n "$mirror" ] || { echo "apt has no Debian source on this machine" >&2; return 1; }
    mkdir -p "$dir"/{lists/partial,cache/archives/partial,none}
    : >"$dir/status"
    for suite; do
        kind=deb
        [[ $suite != source:* ]] || kind="deb-src"
        echo "$kind [arch=$arch signed-by=/usr/share/keyrings/debian-archive-keyring.gpg]" \
            "$mirror ${suite#source:} main"
    done >"$dir/sources.list"
    printf '%s "%s";\n' \
        Dir::Etc::SourceList "$dir/sources.list" Dir::Etc::SourceParts "$dir/none" \
        Dir::State::Lists "$dir/lists" Dir::State::status "$dir/status" \
        Dir::State::extended_states "$dir/extended_states" Dir::Cache "$dir/cache" \
        APT::Architecture "$arch" APT::Architectures:: "$arch" \
        APT::Install-Recommends false APT::Sandbox::User root >"$dir/apt.conf"
    apt-get -c "$dir/apt.conf" -qq --error-on=any update
}

# debian_unpack DIR INTO PACKAGE...: unpacks packages from DIR's lists, with their dependencies.
debian_unpack() {
    local dir=$1 into=$2 deb
    shift 2
    apt-get -c "$dir/apt.conf" -qq -y --download-only install "$@"
    for deb in "$dir"/cache/archives/*.deb; do
        dpkg-deb -x "$deb" "$into"
    done
}

# debian_unpack_kernel DIR INTO METAPACKAGE: unpacks the kernel and modules that METAPACKAGE stands for, without
# the tools that only installing them needs. METAPACKAGE may end in /SUITE.
debian_unpack_kernel() {
    local dir=$1 into=$2 package=$3 suite=() deb
    [[ $package != */* ]] || suite=(-t "${package#*/}")
    mkdir -p "$into/debs"
    apt-get -c "$dir/apt.conf" -s "${suite[@]}" install "${package%/*}" |
        awk '$1 == "Inst" && $2 ~ /^linux-(image|binary|modules)-/ { print $2 }' |
        (cd "$into/debs" && xargs apt-get -c "$dir/apt.conf" -qq "${suite[@]}" download)
    for deb in "$into"/debs/*.deb; do
        dpkg-deb -x "$deb" "$into"
    done
}

# debian_install PACKAGE...: installs those of this system's own packages that are missing.
debian_install() {
    local package missing=()
    for package; do
        dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' || missing+=("$package")
    done
    [ ${#missing[@]} -gt 0 ] || return 0
    # One unreachable third-party source must not stop the rest.
    apt-get -qq update || true
    DEBIAN_FRONTEND=noninteractive apt-get -qq -y --no-install-recommends install "${missing[@]}" >/dev/null
}

# debian_libpfm_examples FOLDER: builds libpfm's showevtinfo and check_events there. It needs libpfm4-dev.
debian_libpfm_examples() {
    local example
    mkdir -p "$1/include/perfmon"
    # The examples are documentation, which many systems do not install.
    (cd "$1" && apt-get -qq -o APT::Sandbox::User=root download libpfm4-dev && dpkg-deb -x libpfm4-dev_*.deb libpfm)
    echo '#include <err.h>' >"$1/include/perfmon/err.h"
    for example in showevtinfo check_events; do
        zcat -f "$(find "$1/libpfm" -name "$example.c*" | sort | head -1)" |
            cc -O2 -w -D_GNU_SOURCE -I"$1/include" -x c - -lpfm -o "$1/$example"
    done
}

debian_codename() {
    sed -n 's/^VERSION_CODENAME=//p' /etc/os-release
}

# debian_newest_libpfm FOLDER: builds Debian unstable's libpfm there, which knows today's CPUs, and check_events.
debian_newest_libpfm() {
    debian_lists "$1/apt" amd64 source:sid
    (cd "$1" && apt-get -c apt/apt.conf -qq source --tar-only --download-only libpfm4)
    tar -xf "$1"/libpfm4_*.orig.tar.* -C "$1" --strip-components=1
    make -s -C "$1/lib" -j"$(nproc)" DBG= OPTIM=-O2 >/dev/null
    make -s -C "$1/examples" DBG= OPTIM=-O2 check_events >/dev/null
}
