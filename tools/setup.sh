# shellcheck shell=bash
# Shared by the scripts that source it: installs what is missing, and configures.

# LLVM's CMake package also looks for zlib, zstd, libedit and curl, but only its static libraries
# need them, and pplc links the shared ones.
build_packages=(
  ccache clang-22 cmake lld-22 ninja-build python3
  libmlir-22-dev llvm-22-dev llvm-22-tools mlir-22-tools
  libboost-dev libcli11-dev libcsv-dev libeigen3-dev libfmt-dev libgtest-dev liblbfgs-dev
  librandom123-dev libtbb-dev libutf8proc-dev rapidjson-dev
)
# shellcheck disable=SC2034 # For the scripts that build the Python package.
python_packages=(patchelf python3-dev python3-venv)

fail() {
  printf 'error: %s\n' "$1" >&2
  exit 1
}

step() { printf '\n== %s\n' "$1"; }

has_header() { [[ -e /usr/include/$1 || -e /usr/local/include/$1 ]]; }
has_llvm_file() { [[ -e $(llvm-config-22 --prefix 2>/dev/null)/$1 ]]; }

# Whether this system, Debian or not, has what pplc needs from a Debian package.
has_package() {
  case $1 in
  dpkg-dev) command -v dpkg-shlibdeps ;;
  graphviz) command -v dot ;;
  libboost-dev) has_header boost/random.hpp ;;
  libclang-rt-22-dev) has_llvm_file lib/clang/22/include/sanitizer/asan_interface.h ;;
  libcli11-dev) has_header CLI/App.hpp ;;
  libcsv-dev) has_header csv.h ;;
  libeigen3-dev) has_header eigen3/Eigen/Core ;;
  libfmt-dev) has_header fmt/core.h ;;
  libgtest-dev) has_header gtest/gtest.h ;;
  liblbfgs-dev) has_header lbfgs.h ;;
  libmlir-22-dev) has_llvm_file lib/cmake/mlir/MLIRConfig.cmake ;;
  libmpich-dev) command -v mpicxx ;;
  librandom123-dev) has_header Random123/philox.h ;;
  libtbb-dev) has_header oneapi/tbb.h ;;
  libutf8proc-dev) has_header utf8proc.h ;;
  llvm-22-dev) has_llvm_file lib/cmake/llvm/LLVMConfig.cmake ;;
  llvm-22-tools) has_llvm_file bin/FileCheck ;;
  mlir-22-tools) has_llvm_file bin/mlir-tblgen ;;
  mpich) command -v mpiexec ;;
  ninja-build) command -v ninja ;;
  python3-dev) python3 -c 'import os, sysconfig; os.stat(sysconfig.get_path("include") + "/Python.h")' ;;
  python3-venv) python3 -c 'import ensurepip' ;;
  rapidjson-dev) has_header rapidjson/reader.h ;;
  *) command -v "$1" ;;
  esac >/dev/null 2>&1
}

is_debian_12() {
  grep -qsx 'ID=debian' /etc/os-release && grep -qsx 'VERSION_ID="12"' /etc/os-release
}

apt_get() {
  local sudo=()
  ((EUID == 0)) || sudo=(sudo)
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -o DPkg::Lock::Timeout=300 "$@"
}

# Installs those of the given Debian packages that are missing. On another system it names them.
install_missing() {
  local package missing=()
  for package in "$@"; do
    has_package "$package" || missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0

  is_debian_12 ||
    fail "this is not Debian 12, so install your system's equivalents of: ${missing[*]}"
  ((EUID == 0)) || has_package sudo ||
    fail "there is no sudo, so run this as root: apt-get install ${missing[*]}"

  step "Installing ${missing[*]}"
  # One unreachable source fails the update, although the others may have all that is needed.
  apt_get update || echo "warning: apt-get update failed; using the package lists as they are" >&2
  if [[ ${missing[*]} == *-22* && -z $(apt-cache madison libmlir-22-dev) ]]; then
    fail "apt does not offer LLVM 22, which is in the bookworm-security suite. Add this line to
/etc/apt/sources.list, and run this script again:
  deb http://deb.debian.org/debian-security bookworm-security main"
  fi
  apt_get install --yes --no-install-recommends "${missing[@]}"
}

# configure [PACKAGE...] installs what the build needs, and these too, and sets up ./build.
configure() {
  install_missing "${build_packages[@]}" "$@"
  step "Configuring"
  cmake --preset default --log-level=WARNING
}
