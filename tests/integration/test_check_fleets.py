"""`cudawhy check` for many GPUs and drivers at once, with the exceptions that a gate needs."""

import os
import re
from pathlib import Path

import pytest
from support import cudawhy
from support.gpu_files import cells, check, fatbin, host_file, zipped

FLEET = [("Tesla T4", "470.223.02"), ("H100", "550.54.15")]
HEADER, T4, H100 = "name, driver_version", "Tesla T4, 470.223.02", "NVIDIA H100 80GB HBM3, 550.54.15"


@pytest.fixture(autouse=True)
def fatbin_for_any_gpu(in_scratch_folder):
    Path("k.fatbin").write_bytes(fatbin("compute_30"))


def verdicts(result):
    return [record for record in result.records if record.get("kind") == "verdict"]


def gpus(result):
    return [(record["gpu"], record["driver_version"]) for record in verdicts(result)]


def of_fleet(contents, *arguments):
    Path("fleet.csv").write_bytes(contents if isinstance(contents, bytes) else contents.encode())
    return check("--fleet", "fleet.csv", *arguments, "k.fatbin")


@pytest.mark.parametrize("arguments", [
    ["--gpu", "T4@470.223.02,H100@550.54.15"], ["--gpu", "t4 @ R470.223.02", "--gpu", "h100@550.54.15 "],
    ["--gpu", "T4@470.223.02 H100@550.54.15"], ["--driver", "550.54.15", "--gpu", "Tesla T4@470.223.02;H100"]])
def test_each_gpu_has_its_own_driver(arguments):
    assert gpus(check(*arguments, "k.fatbin")) == FLEET


def test_one_gpu_is_judged_under_each_of_its_drivers():
    result = cudawhy("check", "--gpu", "T4@470,T4@535,H100@550", host_file("libk.so", fatbin("sm_75 compute_75", "8.2")))
    lines = result.stdout.splitlines()
    assert re.split("  +", lines[0]) == ["Tesla T4 (sm_75) @470", "Tesla T4 (sm_75) @535", "H100 (sm_90) @550", "file"]
    assert result.returncode == 1 and lines[-3:] == [
        "Tesla T4 (sm_75), driver 470: fails, with 1 error (driver-too-old)",
        "Tesla T4 (sm_75), driver 535: passes, with machine code",
        "H100 (sm_90), driver 550:     passes, with code that the driver compiles first"]


SAVED = {
    "as printed": f"{HEADER}\n{T4}\n{H100}\n",
    "joined": f"{HEADER}\n{T4}\n{T4}\n\n{HEADER}\n{H100}\nNVIDIA H100 PCIe, 550.127.05\n",
    "without a header": f"{T4}\n{H100}",
    "without last line ends": f"{HEADER}\n{T4}{HEADER}\n{T4}{H100}",
    "on Windows, joined": f"\ufeff{HEADER}\r\n{T4}\r\n\ufeff{HEADER}\r\n{H100}\r\n",
    "by PowerShell": f"{HEADER}\r\n{T4}\r\n{H100}\r\n".encode("utf-16"),
    "by a spreadsheet": '"Name";"Driver_Version";\n"Tesla T4";"470.223.02";\n;;\n"NVIDIA H100";"550.54.15";\n',
    "with tabs": "Tesla T4\t470.223.02\nNVIDIA H100\t550.54.15\n",
    "by pdsh": f"n1: {HEADER}\nn1: {T4}\na100-2: {HEADER}\na100-2: {H100}\n",
    "by grep": f"n1.csv:{T4}\nn2.csv:{H100}\n",
    "by tail": f"==> n1.csv <==\n{HEADER}\n{T4}\n\n==> n2.csv <==\n{H100}\n",
    "by clush": f"---------------\nn[1-3,7] (4)\n---------------\n{T4}\n---------------\nn8\n---------------\n{H100}\n",
    "by Ansible": f"n1 | CHANGED | rc=0 >>\n{HEADER}\n{T4}\nn2 | CHANGED | rc=0 >>\n{H100}\n",
    "by a loop": f"# the fleet\nn1.example.org\n{T4}\np100:\nWarning: Permanently added 'n2' (ED25519) to the list.\n{H100}\n",
    "counted": f"     12 {T4}\n   4090 {H100}\n     13 {HEADER}\n",
    "with more columns": "index, name, power.limit [W], driver_version\n0, Tesla T4, 70.00, 470.223.02\n0, NVIDIA H100, 700.00, 550.54.15\n",
    "with a host column": f"a100, {T4}\nt4, {H100}\n",
    "the other way round": "driver_version, name\n470.223.02, Tesla T4\n550.54.15, NVIDIA H100\n",
    "by Ansible, on one line": f"n1 | CHANGED | rc=0 | (stdout) {HEADER}\\n{T4}\\n{H100}\n",
    "by echo": f"n1 {HEADER} {T4} {H100}\n",
    "with other headings": f"host,name,Driver Ver.\nn1,{T4}\nh100,H100-PCIE-80GB,550.54.15\n",
    "pasted": f"$ nvidia-smi --query-gpu=name,driver_version --format=csv\n\033[1m{T4}\033[0m\n{H100}\n",
    "as a table": "| name | driver |\n|---|---|\n| Tesla T4 | 470.223.02 |\n| NVIDIA H100 | 550.54.15 |\n",
    "typed": "t4,470.223.02\nh100 , 550.54.15\n",
}


@pytest.mark.parametrize("saved", SAVED)
def test_a_fleet_is_read_as_people_save_and_join_it(saved):
    result = of_fleet(SAVED[saved])
    assert (gpus(result), result.stderr, result.returncode) == (FLEET, "", 0), result


def test_a_fleet_comes_from_a_pipe_too():
    assert gpus(check("--fleet", "-", "k.fatbin", stdin=f"{T4}\n{H100}\n")) == FLEET


@pytest.mark.parametrize("line, says", [
    ("n3: NVIDIA-SMI has failed because it couldn't communicate with the NVIDIA driver.", "names no GPU"),
    ("No devices were found", "names no GPU"), ("n3: ssh: connect to host n3 port 22: No route to host", "names no GPU"),
    ("-bash: nvidia-smi: command not found", "names no GPU"), ("Killed", "names no GPU"), ("n3\r\nn4", "none follows it"),
    ("n3 | UNREACHABLE! => {", "names no GPU"), ("NVIDIA X9000, 700.10", "'NVIDIA X9000' is not a GPU"),
    ("Tesla T4, latest", "'latest' is not a driver"), ("Tesla T4, 47", "'47' is not a driver")])
def test_a_host_that_is_not_understood_is_named_and_the_rest_is_checked(line, says):
    result = of_fleet(f"{HEADER}\r\n{T4}\r\n{line}\r\n{H100}\r\n")
    assert (gpus(result), result.returncode) == (FLEET, 2) and "fleet.csv: line 3 " in result.stderr and says in result.stderr, result


@pytest.mark.parametrize("contents", ["", f"{HEADER}\n", b"\x7fELF\2\1\1"])
def test_a_fleet_without_a_gpu_is_refused(contents):
    result = of_fleet(contents)
    assert (result.returncode, result.stdout) == (2, "") and "names no GPU" in result.stderr


def test_an_unknown_product_is_taken_by_its_compute_capability():
    [verdict] = verdicts(of_fleet("name, driver_version, compute_cap\nNVIDIA X9000, 700.10, 13.0\n"))
    assert (verdict["gpu"], verdict["sm"], verdict["verdict"]) == ("NVIDIA X9000", 130, "passes")


@pytest.mark.parametrize("name, sm", [
    ("GRID A100D-80C", 80), ("GRID V100DX-32C", 70), ("GRID V100S-4Q", 70), ("GRID P100C-12Q", 60), ("GRID M10-1B4", 50),
    ("GRID A100X-1-5CME", 80), ("NVIDIA H100XM-7-80C", 90), ("NVIDIA H100L-94C", 90), ("NVIDIA H200X-141C", 90),
    ("GRID RTX6000P-24Q", 75), ("GRID RTX8000-4Q", 75), ("NVIDIA RTXA6000-48Q", 86), ("NVIDIA RTX6000-Ada-48Q", 89),
    ("NVIDIA L40S-48C", 89), ("NVIDIA RTX Pro 6000 Blackwell DC-4-96Q", 120), ("Orin (nvgpu)", 87), ("NVIDIA Thor", 110),
    ("Xavier", 72), ("NVIDIA Tegra X1", 53), ("NVIDIA Jetson AGX Orin Developer Kit", 87),
    ("GPU 0: NVIDIA A100-SXM4-40GB (UUID: GPU-5c89852c-d268-c3f3-1b07-005d5ae1dc3f)", 80)])
def test_names_work_as_the_driver_prints_them(name, sm):
    for result in (check("--gpu", name, "k.fatbin"), of_fleet(f"{name}, [N/A]\n")):
        assert [verdict["sm"] for verdict in verdicts(result)] == [sm], result


def test_a_jetsons_driver_has_its_own_numbers():
    assert [verdict["driver"] for verdict in verdicts(of_fleet("Orin (nvgpu), 540.4.0\nOrin (nvgpu), 540.3.0\n"))] == ["12.6", "12.2"]


@pytest.mark.parametrize("gpu, code, fix", [("V100@595", "driver-missing", "branch 580"), ("K80@535", "driver-missing", "branch 470"),
                                            ("RTX 5090@550", "driver-too-old", "570.26"), ("H100@11.4", "driver-too-old", "520.61.05")])
def test_a_driver_that_does_not_drive_the_gpu_fails_it_alone(gpu, code, fix):
    result = check("--gpu", f"{gpu},T4@535", "k.fatbin")
    assert (cells(result), result.returncode) == ({"k.fatbin": "fails jit"}, 1) and fix in result.only(code).fixes[0]
    assert [verdict["verdict"] for verdict in verdicts(result)] == ["fails", "passes"]


def test_one_rebuild_serves_every_gpu_and_the_oldest_driver():
    result = check("--gpu", "T4@470,A10@550,H100@550", host_file("libk.so", fatbin("sm_75 compute_90", "9.0")))
    rebuilds = {fix.split(", ", 1)[1] for finding in result.findings for fix in finding.fixes if fix.startswith("rebuild")}
    assert len(rebuilds) == 1 and re.match(r"using CUDA 11.8 or a later 11.x.*sm_75 .*sm_86 .*sm_90$", rebuilds.pop())


def test_gpus_that_no_one_build_can_serve_are_said_to_need_two():
    finding = check("--gpu", "T4@470,RTX 5090@570", host_file("libk.so", fatbin("sm_75"))).only("no-kernel-image")
    assert "the Tesla T4 (sm_75)" in finding.facts["limit"]


def test_each_gpu_keeps_the_advice_that_suits_it():
    library = host_file("libk.so", fatbin("sm_37 sm_75 compute_75", "8.1"))
    kepler, turing = check("--gpu", "K80@470,T4@470", library).findings
    assert kepler.facts["affects"] == ["Tesla K80 (sm_37), driver 470"] and "upgrade" not in kepler.text
    assert "525.60.13" in turing.fixes[0] and turing.fixes[1] == "use a build for CUDA 10.0 to 11.8"


def test_retargeting_is_offered_with_its_risk():
    finding = check("--gpu", "T4", host_file("libk.so", fatbin("compute_80"))).only("no-kernel-image")
    assert re.search("you can try .*retarget.* will still fail", finding.fixes[-1])


def test_nvidias_libraries_get_a_row_only_when_something_is_wrong():
    host_file("env/libcublas.so.12", fatbin("sm_80"), fatbin("sm_90"))
    host_file("env/libk.so", fatbin("sm_75 sm_80"))

    def rows(*arguments):
        return re.findall(r"(?m)^\w.*  env/(\S+)$", cudawhy("check", *arguments, "env").stdout)

    assert rows("--gpu", "80") == ["libk.so"]
    assert rows("--gpu", "80,75") == rows("--gpu", "80", "--verbose") == ["libcublas.so.12", "libk.so"]
    assert len(check("--gpu", "80", "env").files) == 2


def test_a_toolkit_that_is_too_new_gets_one_finding_and_a_row_for_each_library():
    for name in ("libcublas.so.13", "libcufft.so.12"):
        host_file(f"env/{name}", fatbin("sm_75 compute_75", "9.0"))
    result = check("--gpu", "T4@535", "env")
    assert (result.codes, list(cells(result).values())) == (["driver-too-old"], ["fails", "fails"])


@pytest.mark.parametrize("pattern", ["old.fatbin", "*old*", "legacy", "legacy/", "./app/k.jar!/legacy", "k.jar/legacy/*", " /legacy/o?d.* "])
def test_excluded_files_are_counted_and_not_judged(pattern):
    os.mkdir("app")
    Path("app/k.jar").write_bytes(zipped({"legacy/old.fatbin": fatbin("sm_35"), "legacy-free/new.fatbin": fatbin("sm_80")}))
    result = cudawhy("check", "--gpu", "80", "--exclude", pattern, "--exclude", "unused", "app")
    assert result.returncode == 0 and "new.fatbin" in result.stdout, result
    assert f"excluded: 1 file, by '{pattern.strip()}'\nexcluded: nothing, by 'unused'\n" in result.stdout


def test_a_pattern_does_not_match_the_folders_above_what_is_checked():
    old = host_file("tester/dist/libk.so", fatbin("sm_35")).parent.resolve()
    host_file("tester/dist/tests/libk.so", fatbin("sm_35"))
    assert list(cells(check("--gpu", "80", "--exclude", "*test*", old))) == [f"{old}/libk.so"]


def test_ignored_findings_are_counted_and_the_others_still_fail():
    arguments = ["--gpu", "V100@595,T4@535", "--ignore", " Driver-Missing,ptx-jit", host_file("libk.so", fatbin("sm_70"))]
    result = cudawhy("check", *arguments)
    assert result.returncode == 0 and "ignored: 1 finding of driver-missing\n" in result.stdout and "; 1 ignored\n" in result.stdout
    assert check("--gpu", "P100@595", *arguments).codes == ["no-kernel-image"]
    refused = cudawhy("check", "--ignore", "no-kernel-imag", "k.fatbin")
    assert refused.returncode == 2 and "write no-kernel-image" in refused.stderr
