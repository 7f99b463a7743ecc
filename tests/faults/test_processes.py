"""Agents and brokers that die, freeze, come and go."""

import signal
from contextlib import ExitStack

import psutil

from storywire.streams.broker import free_port, local_broker
from tests.faults.doomed import MOMENTS
from tests.faults.scenarios import assert_promise_kept, flow, freeze, goes_on, kill_storm, up
from tests.kafka import agents, read, wait_until


def test_kill_9_of_each_agent_at_every_kind_of_moment(settings):
    assert kill_storm(settings, len(MOMENTS)) > 100


def test_kill_9_with_several_partitions_equals_a_replay_of_the_entity_log(settings):
    assert kill_storm(settings.replace(partitions=3), 2, desks="abc") > 100


def test_a_frozen_agent_is_replaced_and_is_fenced_when_it_thaws(settings, tmp_path):
    settings, log = settings.replace(idle_seconds=0), tmp_path / "log"
    with log.open("w") as errors, agents(settings, stderr=errors) as frozen:
        with flow(settings) as sent:
            goes_on(settings, sent)
            frozen.send_signal(signal.SIGSTOP)
            with agents(settings):
                goes_on(settings, sent)
                frozen.send_signal(signal.SIGCONT)
                goes_on(settings, sent)
            wait_until(lambda: "Going back to the last commit" in log.read_text())
            goes_on(settings, sent)
        assert_promise_kept(settings, sent)
    assert "fenced" in log.read_text().lower() or "epoch" in log.read_text()


def test_workers_go_from_one_to_three_and_back_with_several_desks(settings, tmp_path):
    settings = settings.replace(partitions=3, idle_seconds=0)
    logs = [tmp_path / name for name in "ab"]
    with agents(settings):
        with flow(settings, "abcdef") as sent:
            goes_on(settings, sent)
            with ExitStack() as others:
                for log in logs:
                    errors = others.enter_context(log.open("w"))
                    others.enter_context(agents(settings, stderr=errors))
                wait_until(lambda: all("storylines agent: part" in log.read_text() for log in logs))
                goes_on(settings, sent)
            goes_on(settings, sent)
        assert_promise_kept(settings, sent)


def test_the_broker_is_killed_and_restarted_under_load(settings, tmp_path):
    port = free_port()
    with ExitStack() as first, ExitStack() as rest:
        kafka = first.enter_context(local_broker(tmp_path / "kafka", port))
        settings = settings.replace(broker=kafka.address, idle_seconds=0)
        with agents(settings) as process:
            with flow(settings, rate=100) as sent:
                goes_on(settings, sent)
                kafka.process.kill()
                first.close()
                rest.enter_context(local_broker(tmp_path / "kafka", port))
                goes_on(settings, sent)
            assert_promise_kept(settings, sent)
            assert process.poll() is None
    assert "log.flush.interval.messages=1\n" in (tmp_path / "kafka/server.properties").read_text()


def test_up_comes_back_when_all_is_frozen_past_the_timeouts_or_killed_at_once(tmp_path):
    port = free_port()
    with ExitStack() as first, ExitStack() as second:
        settings, parent = first.enter_context(up(tmp_path, port))
        with flow(settings, rate=10) as sent:
            goes_on(settings, sent)
            freeze(parent, 45)
            goes_on(settings, sent)

            for process in parent.children():
                process.kill()
            goes_on(settings, sent)

            family = [parent, *parent.children()]
            for process in family:
                process.kill()
            first.close()
            psutil.wait_procs(family, 5)
            second.enter_context(up(tmp_path, port))
        assert_promise_kept(settings, sent)


def test_up_outlasts_a_broker_whose_disk_is_full(tmp_path):
    with up(tmp_path, free_port()) as (settings, parent):
        with flow(settings, rate=10) as sent:
            goes_on(settings, sent)
            kafka = next(one for one in parent.children() if one.name() == "java")
            kafka.rlimit(psutil.RLIMIT_FSIZE, (1, 1))  # no file can grow
            wait_until(lambda: not kafka.is_running())
            goes_on(settings, sent)
        assert_promise_kept(settings, sent)
        assert not read(settings, "rejected")
