"""scripts/demo, the first thing that a new user runs."""

from support import BUILD, ROOT, run


def test_demo_shows_each_failure_bare_and_then_explained():
    demo = run([ROOT / "scripts/demo"], shim=False, env={"CUDAWHY_BUILD": BUILD}, timeout=600)
    assert demo.returncode == 0, demo
    _, missing_gpu, old_cudnn = demo.stdout.split("\n==== ")
    for example, opaque, code in [(missing_gpu, "no kernel image is available", "no-kernel-image"),
                                  (old_cudnn, "HOST_ALLOCATION_FAILED", "cudnn-version")]:
        title, bare, explained = example.split("\n$ ")
        assert ("simulated" in title) == ("simulated" in bare), demo
        assert opaque in bare and "cudawhy:" not in bare, demo
        assert opaque in explained and explained.count("cudawhy: ") == 1 and f"[{code}]" in explained, demo


def test_demo_does_not_install_what_only_tests_need(tmp_path):
    for name, body in {"dpkg-query": "exit 1", "apt-get": 'echo "$@"; [ "$1" = update ]', "sudo": 'exec "$@"'}.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{body}\n")
        (tmp_path / name).chmod(0o755)
    env = {"PATH": f"{tmp_path}:/usr/bin:/bin"}
    for_demo, for_tests = (set(run([ROOT / "scripts" / script], shim=False, env=env).stderr.split())
                           for script in ("demo", "install-packages"))
    assert "cmake" in for_demo & for_tests and {"maven", "default-jdk-headless", "nodejs"} <= for_tests - for_demo
