# shellcheck shell=bash disable=SC2034 # the variables are for the scripts that source this
# Where setup puts what the guests need; boot.py looks in the same place. Delete the folder to start again.
cache=$(realpath -m "${LSPMU_GUEST_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/lspmu-guest}")

# What Rust and GCC call each architecture that is cross-compiled.
declare -A rust_triples=(
    [arm64]=aarch64-unknown-linux-gnu
    [ppc64el]=powerpc64le-unknown-linux-gnu
    [riscv64]=riscv64gc-unknown-linux-gnu
    [s390x]=s390x-unknown-linux-gnu
)
declare -A gnu_triples=(
    [arm64]=aarch64-linux-gnu
    [ppc64el]=powerpc64le-linux-gnu
    [riscv64]=riscv64-linux-gnu
    [s390x]=s390x-linux-gnu
)

# for_each_architecture PREFIX [ARCHITECTURE...]: calls PREFIX_x86_64, or PREFIX_cross with the architecture.
# By default it does so for all.
for_each_architecture() {
    local prefix=$1 architecture
    shift
    [ $# -gt 0 ] || set -- x86-64 "${!rust_triples[@]}"
    for architecture; do
        if [ "$architecture" = x86-64 ]; then
            "${prefix}_x86_64"
        elif [ -n "${rust_triples[$architecture]:-}" ]; then
            "${prefix}_cross" "$architecture"
        else
            echo "the architectures are x86-64 ${!rust_triples[*]}" >&2
            exit 2
        fi
    done
}

# have_rust_for ARCHITECTURE
have_rust_for() {
    [ -d "$(rustc --print target-libdir --target "${rust_triples[$1]}" 2>/dev/null)" ]
}
