# Publishes the release that a tag such as v0.2.0 names. docs/installing.md lists what the repository must provide.
name: release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  build:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - name: Check that the tag is the version
        run: grep -qF "project(cudawhy VERSION ${GITHUB_REF_NAME#v} " CMakeLists.txt
      - run: sudo apt-get update
      - run: .ci/run
      - name: Build the packages, and install and try each
        run: scripts/test field -k test_routes
        env:
          CUDAWHY_DIST: ${{ github.workspace }}/dist
      - uses: actions/upload-artifact@v4
        with: {name: dist, path: dist}

  files:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with: {name: dist, path: dist}
      - run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --generate-notes dist/cudawhy* dist/SHA256SUMS
        env:
          GH_TOKEN: ${{ github.token }}

  wheels:
    needs: build
    runs-on: ubuntu-24.04
    environment: release
    permissions:
      id-token: write
    steps:
      - uses: actions/download-artifact@v4
        with: {name: dist, path: dist}
      - run: mkdir wheels && mv dist/*.whl wheels
      - uses: pypa/gh-action-pypi-publish@release/v1
        with: {packages-dir: wheels}

  jar:
    needs: build
    if: vars.MAVEN_REPOSITORY != ''
    runs-on: ubuntu-24.04
    environment: release
    steps:
      - uses: actions/download-artifact@v4
        with: {name: dist, path: dist}
      - uses: actions/setup-java@v4
        with:
          distribution: temurin
          java-version: "17"
          server-id: release
          server-username: MAVEN_USER
          server-password: MAVEN_PASSWORD
      - name: Deploy it, with the pom that it holds
        run: |
          jar=dist/cudawhy-${GITHUB_REF_NAME#v}.jar
          unzip -p "$jar" META-INF/maven/cudawhy/cudawhy/pom.xml >cudawhy.pom
          mvn --batch-mode deploy:deploy-file -Dfile="$jar" -DpomFile=cudawhy.pom -DrepositoryId=release -Durl="$REPOSITORY"
        env:
          REPOSITORY: ${{ vars.MAVEN_REPOSITORY }}
          MAVEN_USER: ${{ secrets.MAVEN_USER }}
          MAVEN_PASSWORD: ${{ secrets.MAVEN_PASSWORD }}

  conda:
    needs: build
    if: vars.CONDA_OWNER != ''
    runs-on: ubuntu-24.04
    environment: release
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with: {name: dist, path: dist}
      - run: |
          "$(scripts/fetch rattler-build)/bin/rattler-build" upload anaconda --owner "$OWNER" dist/conda/*/*.conda
        env:
          OWNER: ${{ vars.CONDA_OWNER }}
          ANACONDA_API_KEY: ${{ secrets.ANACONDA_API_KEY }}

  image:
    needs: build
    if: vars.IMAGE_REPOSITORY != ''
    runs-on: ubuntu-24.04
    environment: release
    steps:
      - uses: actions/download-artifact@v4
        with: {name: dist, path: dist}
      - name: Push one image for both processors
        run: |
          printf %s "$IMAGE_PASSWORD" | buildah login --username "$IMAGE_USER" --password-stdin "${REPOSITORY%%/*}"
          buildah manifest create both
          for archive in dist/*.oci.tar; do
            buildah manifest add both "oci-archive:$archive"
          done
          buildah manifest push --all both "docker://$REPOSITORY:${GITHUB_REF_NAME#v}"
        env:
          REPOSITORY: ${{ vars.IMAGE_REPOSITORY }}
          IMAGE_USER: ${{ secrets.IMAGE_USER }}
          IMAGE_PASSWORD: ${{ secrets.IMAGE_PASSWORD }}
