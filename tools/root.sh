# shellcheck shell=bash
# Shared by check-fresh-root.sh and check-packages.sh, which source it after setup.sh: makes Debian 12
# roots, and runs commands in them.

# The mirror that this system's apt uses for the archive with a label, or else Debian's own.
mirror_of() {
  local mirrors
  # shellcheck disable=SC2016 # apt fills in the field.
  mirrors=$(apt-get indextargets --format '$(REPO_URI)' "Label: $1" 2>/dev/null) || true
  head -n 1 <<<"${mirrors:-http://deb.debian.org/$2}"
}

# fresh_root FOLDER NAME makes FOLDER/NAME anew, as a copy of FOLDER/base, which debootstrap makes
# once. MIRROR and SECURITY_MIRROR choose its sources.
fresh_root() {
  local base=$1/base
  ((EUID == 0)) || fail "debootstrap and chroot need root; run this with sudo"
  if [[ ! -d $base ]]; then
    install_missing debootstrap
    step "Making a Debian 12 root"
    local mirror=${MIRROR:-$(mirror_of Debian debian)}
    local security=${SECURITY_MIRROR:-$(mirror_of Debian-Security debian-security)}
    rm -rf --one-file-system "$base.partial"
    unshare --mount debootstrap --variant=minbase bookworm "$base.partial" "$mirror"
    # The sources that Debian's installer writes.
    printf 'deb %s main\n' "$mirror bookworm" "$security bookworm-security" \
      "$mirror bookworm-updates" >"$base.partial/etc/apt/sources.list"
    # A network may need authorities of its own. Installing ca-certificates takes them up.
    if [[ -d /usr/local/share/ca-certificates ]]; then
      cp -r /usr/local/share/ca-certificates "$base.partial/usr/local/share/"
    fi
    mv "$base.partial" "$base"
  fi
  rm -rf --one-file-system "${1:?}/$2"
  cp -a "$base" "$1/$2"
}

# in_root ROOT COMMAND runs a shell command there, with nothing of this environment but its proxies.
# Its mounts and processes end with it.
in_root() {
  local environment=(HOME=/root PATH=/usr/sbin:/usr/bin:/sbin:/bin DEBIAN_FRONTEND=noninteractive)
  mapfile -t -O "${#environment[@]}" environment < <(env | grep -iE '^(https?|no)_proxy=')
  # shellcheck disable=SC2016 # The inner shell expands these.
  unshare --mount --pid --kill-child --mount-proc="$1/proc" \
    bash -c 'mount --rbind /dev "$0/dev" && exec chroot "$0" "$@"' \
    "$1" env -i "${environment[@]}" bash -ec "$2"
}
