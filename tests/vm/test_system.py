"""Installing the module with DKMS, and running the fleet job as a service."""

import pytest
from prometheus_client.parser import text_string_to_metric_families

from harness.pc import KERNEL_COMPLAINT, PMUS
from rig import SOURCE

UNIT = "perfrig-fleet.service"
IN_SYSTEMD = "nsenter -t $(cat /systemd.pid) -m -p -r -w"


def test_dkms_installs_and_removes_the_module(system):
    system.as_root("dkms install ./kmod")
    assert system.as_root("dkms status").endswith(f"{system.kernel.release}, x86_64: installed")
    system.as_root("modprobe perfrig")
    assert "/updates/dkms/" in system.as_root("modinfo -n perfrig")
    assert int(system.as_root(f"cat {PMUS}/perfrig_msr/type")) > 0

    system.as_root("modprobe -r perfrig; dkms remove perfrig/$(ls /var/lib/dkms/perfrig | "
                   "grep -v kernel) --all")
    assert system.as_root("dkms status; find /lib/modules/ -name 'perfrig*'") == ""
    assert "not found" in system.as_root("! modprobe perfrig 2>&1")
    assert not KERNEL_COMPLAINT.search(system.run("dmesg"))


@pytest.fixture(scope="module")
def systemctl(system):
    """systemd is the first process of a namespace, since the guest's own serves the tests."""
    system.write(f"/debian/etc/systemd/system/{UNIT}", (SOURCE / "conf" / UNIT).read_text())
    # A first boot and the generators would only cost time.
    system.write("/debian/etc/machine-id", "1" * 32 + "\n")
    system.run(f"""
        container=test SYSTEMD_GENERATOR_PATH=/none setsid unshare -mpf sh -ec '
            cd /debian; mount -o move . /; mount -t proc proc proc
            exec chroot . /lib/systemd/systemd --unit=basic.target' &
        until grep -q . /proc/$!/task/$!/children; do sleep 1; done
        cp /proc/$!/task/$!/children /systemd.pid
        until {IN_SYSTEMD} /bin/systemctl -q is-active basic.target; do
            kill -0 $!; sleep 3
        done""")
    return lambda arguments: system.run(f"{IN_SYSTEMD} /bin/systemctl {arguments} {UNIT}")


def test_the_unit_serves_counts_without_being_root(system, systemctl):
    system.run("echo 2 > /proc/sys/kernel/perf_event_paranoid")
    systemctl("enable --now")
    text = system.run(f"""
        until wget -qO metrics http://127.0.0.1:9464/metrics && grep -q page-faults metrics; do
            {IN_SYSTEMD} /bin/systemctl -q is-active {UNIT} || {{
                {IN_SYSTEMD} /bin/journalctl -u {UNIT}; exit 1; }}
            sleep 1
        done
        cat metrics""")
    counts = {sample.labels["event"]: sample.value
              for family in text_string_to_metric_families(text + "\n")
              for sample in family.samples if sample.name == "perfrig_events_total"}
    assert counts["page-faults"] > 0 and counts["context-switches"] > 0
    assert int(system.run("awk '/^Uid/ { print $2 }' /proc/$(pidof perfrig)/status")) > 0

    systemctl("stop")
    assert systemctl("show --value -p Result") == "success"


def test_the_unit_tells_of_debians_default_restriction(system, systemctl):
    system.run("echo 3 > /proc/sys/kernel/perf_event_paranoid")
    systemctl("start")
    system.run(f"until {IN_SYSTEMD} /bin/journalctl -u {UNIT} | grep -q paranoid; do sleep 1; done")
    systemctl("stop")
