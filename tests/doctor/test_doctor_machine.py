"""`pgokit doctor` without a file. No command for branch hardware is run here."""
import json
import os
import platform
import random
import shlex
import sys
from pathlib import Path

import pytest
from support.machines import ARM, DEVICES, amd, intel, tree
from support.programs import UNTIL_SAMPLED
from support.tools import PGOKIT, pgokit

SYS_PTRACE, SYS_ADMIN, PERFMON = 1 << 19, 1 << 21, 1 << 38
LBR, NO_LBR = {"cpu": 32}, {"cpu": 0}
ARM_PMU = {"armv8_pmuv3_0": 0}
STACKS = "perf record -e {} -j any,u -c 500009 -- COMMAND"
COMMANDS = {
    "intel-lbr": STACKS.format("br_inst_retired.near_taken:u"),
    "amd-brs": STACKS.format("cpu/event=0xc4/u"),
    "amd-lbr-v2": STACKS.format("cpu/event=0xc4/u"),
    "arm-brbe": STACKS.format("branches:u"),
    "arm-spe": "perf record -e arm_spe/branch_filter=1,event_filter=2,jitter=1,ts_enable=1/u "
               "-c 100003 -- COMMAND",
    "arm-etm": "perf record -e cs_etm//u -- COMMAND",
    "software": "pgokit record --software -- COMMAND",
    None: None,
}


def doctor(*arguments):
    result = pgokit("doctor", "--json", *arguments, status=None)
    report = json.loads(result.stdout)
    assert result.returncode == (report["verdict"] == "unusable")
    assert all(finding["fix"] for finding in report["findings"])
    return report


def case(name, outcome, cpuinfo, pmus, fix="", **options):
    """`outcome` is the method, the verdict and the ids of all findings."""
    return pytest.param(outcome.split(), fix, cpuinfo, pmus, options, id=name)


@pytest.mark.parametrize("outcome, fix, cpuinfo, pmus, options", [
    case("intel", "intel-lbr good", intel(), LBR, devices="intel_pt"),
    case("hybrid", "intel-lbr good", intel("arch_lbr"), {"cpu_core": 32, "cpu_atom": 32}),
    case("intel-too-new", "software weak kernel-lacks-branches", intel("arch_lbr"), NO_LBR),
    case("zen2", "software weak no-branch-hardware", amd(0x17, 0x31), NO_LBR, kernel="5.4.0"),
    case("zen3", "amd-brs good", amd(0x19, 1, "brs"), {"cpu": 16}),
    case("zen3-not-configured", "software weak kernel-lacks-branches", amd(0x19, 1, "brs"),
         NO_LBR, "CONFIG_PERF_EVENTS_AMD_BRS"),
    case("zen3-old-kernel", "software weak kernel-lacks-branches", amd(0x19, 1), NO_LBR, "5.19",
         kernel="5.4.0-42-generic"),
    case("zen3-without-brs", "software weak no-branch-hardware", amd(0x19, 1), NO_LBR,
         kernel="5.19.0"),
    case("zen3-desktop", "software weak no-branch-hardware", amd(0x19, 0x21), NO_LBR,
         kernel="5.15.0"),
    case("zen4", "amd-lbr-v2 good", amd(0x19, 0x11, "amd_lbr_v2"), {"cpu": 16}),
    case("zen4-old-kernel", "software weak kernel-lacks-branches", amd(0x19, 0x61), NO_LBR, "6.1",
         kernel="6.0.9"),
    case("zen5", "amd-lbr-v2 good", amd(0x1a, 2, "amd_lbr_v2"), {"cpu": 16}),
    case("brbe", "arm-brbe good", ARM, {"armv8_pmuv3_0": 64},
         devices="arm_spe_0 cs_etm"),
    case("spe", "arm-spe good", ARM, ARM_PMU, devices="arm_spe_0 cs_etm"),
    case("etm", "arm-etm weak trace-only", ARM, ARM_PMU, devices="cs_etm"),
    case("plain-arm", "- unusable unsupported-architecture no-branch-hardware", ARM, ARM_PMU,
         "arm_spe_pmu"),
    case("arm-vm", "- unusable unsupported-architecture no-pmu", ARM, {}, "bare metal",
         files={"sys/class/dmi/id/sys_vendor": "QEMU\n"}),
    case("riscv", "- unusable unsupported-architecture no-branch-hardware", "isa\t: rv64\n",
         NO_LBR, files={"proc/sys/kernel/arch": "riscv64\n"}),
    case("vm", "software weak no-pmu", intel("hypervisor"), {}, "bare metal"),
    case("vm-counters", "software weak no-branch-hardware", amd(0x19, 0x11, "hypervisor"), NO_LBR,
         "bare metal", kernel="5.15.0"),
    case("vm-lbr", "intel-lbr good virtual-pmu", intel("hypervisor"), LBR),
    case("no-driver", "software weak no-pmu", intel(), {}, "CONFIG_PERF_EVENTS"),
    case("paranoid", "intel-lbr weak perf-forbidden", intel(), LBR,
         "\nsudo sysctl kernel.perf_event_paranoid=2", paranoid=3, capabilities=PERFMON),
    case("paranoid-root", "intel-lbr good", intel(), LBR, paranoid=4, capabilities=SYS_ADMIN),
    case("paranoid-nested-root", "intel-lbr weak perf-forbidden", intel(), LBR, paranoid=4,
         capabilities=SYS_ADMIN, files={"proc/self/uid_map": "0 1000 1\n"}),
    case("paranoid-no-matter", "software weak no-pmu", intel(), {}, paranoid=3),
    case("container", "intel-lbr weak seccomp", intel(), LBR, seccomp=2),
    case("container-perfmon", "intel-lbr good", intel(), LBR, seccomp=2, capabilities=PERFMON),
    case("yama-2", "software weak no-pmu ptrace-forbidden", intel(), {}, "ptrace_scope=1", scope=2),
    case("yama-2-root", "software weak no-pmu", intel(), {}, scope=2, capabilities=SYS_PTRACE),
    case("yama-3", "- unusable ptrace-forbidden no-pmu", intel(), {}, "reboot", scope=3,
         capabilities=SYS_PTRACE),
    case("yama-no-matter", "intel-lbr good", intel(), LBR, scope=3),
])
def test_advice(tmp_path, outcome, fix, cpuinfo, pmus, options):
    report = doctor("--root", tree(tmp_path, cpuinfo, pmus, **options))
    findings = report["findings"]
    assert [report["method"] or "-", report["verdict"], *(f["id"] for f in findings)] == outcome
    assert report["command"] == COMMANDS[report["method"]]
    assert fix in " ".join(finding["fix"] for finding in findings)

    text = pgokit("doctor", "--root", tmp_path, status=int(outcome[0] == "-")).stdout
    assert (f"\n  {report['command']}\n" in text) == (outcome[0] != "-")
    assert text.endswith(f"Verdict: {outcome[1]}\n") and text.count("\n") <= 24


def test_facts(tmp_path):
    tree(tmp_path, intel("arch_lbr hypervisor"), {"cpu_core": 32, "cpu_atom": 8}, "intel_pt uncore",
         paranoid=-1, files={"sys/hypervisor/type": "xen\n"})
    report = doctor("--root", tmp_path)
    facts = {
        "cpu": "Made-up CPU", "architecture": "x86_64", "kernel": "6.17.0", "hypervisor": "xen",
        "pmus": [{"name": "cpu_atom", "branch_depth": 8}, {"name": "cpu_core", "branch_depth": 32}],
        "features": ["arch_lbr", "intel_pt"], "perf_event_paranoid": -1, "ptrace_scope": 1,
        "fallback_command": STACKS.format("branches:u"),
    }
    assert {key: report[key] for key in facts} == facts


def test_control_characters_stay_off_the_terminal(tmp_path):
    odd = "a\x1b[2J"
    tree(tmp_path, intel().replace("Made-up CPU", odd), {odd: 0}, kernel=odd,
         files={"proc/sys/kernel/arch": odd, "sys/hypervisor/type": odd})
    text = pgokit("doctor", "--root", tmp_path, status=1).stdout
    assert "\x1b" not in text and text.count(r"a\x1b[2J") == 6


@pytest.mark.parametrize("damage", ["missing", "empty", "garbage", "huge", "fifo", "folder"])
def test_damaged_files(tmp_path, damage):
    tree(tmp_path, intel(), LBR)
    for path in [path for path in tmp_path.rglob("*") if path.is_file()]:
        if path.name == "cpuinfo" and damage in ("missing", "fifo", "folder"):
            continue
        path.unlink()
        if damage == "fifo":
            os.mkfifo(path)
        elif damage == "folder":
            path.mkdir()
        elif damage != "missing":
            path.write_bytes({"empty": b"", "garbage": random.Random(1).randbytes(999),
                              "huge": b"9" * 99999}[damage])
        if damage == "huge":
            os.truncate(path, 1 << 36)
    report = doctor("--root", tmp_path)
    assert report["pmus"] == [{"name": "cpu", "branch_depth": 0}]
    assert report["perf_event_paranoid"] is None and report["ptrace_scope"] is None
    assert report["method"] == ("software" if report["cpu"] else None)


def test_refusals(tmp_path):
    def refusal(*arguments):
        return pgokit("doctor", *arguments, status=2).stderr

    assert "proc/cpuinfo" in refusal("--root", tmp_path)
    assert "absent" in refusal("--root", tmp_path / "absent")
    assert "need a recording" in refusal("-b", PGOKIT)
    assert "need a recording" in refusal("-f", "llvm")
    assert "--root" in refusal("--root", tmp_path, "perf.data")
    tree(tmp_path, ARM, {f"armv8_{number}": 0 for number in range(17)})
    assert "more than 16" in refusal("--root", tmp_path)


def test_this_machine(tmp_path):
    report = doctor()
    assert (report["architecture"], report["kernel"]) == (platform.machine(), platform.release())
    depths = [int(path.read_text()) for path in Path("/", DEVICES).glob("*/caps/branches")]
    assert sum(pmu["branch_depth"] for pmu in report["pmus"]) == sum(depths)
    if "hypervisor" in Path("/proc/cpuinfo").read_text().split():
        assert report["hypervisor"]
    if report["method"] == "software" and len(report["findings"]) == 1:
        pgokit(*shlex.split(report["command"])[1:-1], sys.executable, "-c", UNTIL_SAMPLED,
               cwd=tmp_path)
        assert (tmp_path / "perf.data").read_bytes().startswith(b"PERFILE2")
