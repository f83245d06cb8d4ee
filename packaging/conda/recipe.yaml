# For rattler-build. It packs the files of a release, which need only glibc. scripts/release sets the two variables.
package:
  name: cudawhy
  version: ${{ env.get("CUDAWHY_VERSION") }}

source:
  path: ${{ env.get("CUDAWHY_TREE") }}
  use_gitignore: false

build:
  number: 0
  script: cp -r bin include lib share "$PREFIX"
  dynamic_linking:
    binary_relocation: false

requirements:
  run:
    - __glibc >=2.17

tests:
  - package_contents:
      files:
        - bin/cudawhy
        - lib/libcudawhy.so

about:
  summary: Says why a CUDA program fails, and what to do
  license: MIT
  license_file:
    - share/doc/cudawhy/LICENSE
    - share/doc/cudawhy/NOTICES
