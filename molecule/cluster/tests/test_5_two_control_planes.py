from tools.lab import observe


def test_three_runs_in_a_row_each_roll_one_at_a_time_with_no_back_off(admin, assert_rolled):
    admin.grow_to(2)
    cursors = {node: node.run("journalctl -n0 --show-cursor").split()[-1] for node in admin.control_planes}

    for _ in range(3):
        admin.add_name()
        before = admin.pids()
        with observe.polling(admin.control_planes) as polls:
            result = admin.scale()

        assert result.rc == 0
        assert admin.restarted_since(before) == {
            (node.name, program) for node in admin.control_planes for program in ("kubelet", "kube-apiserver")
        }
        assert_rolled(polls)

    for node, cursor in cursors.items():
        log = node.run(f"journalctl --unit kubelet --after-cursor '{cursor}'")
        assert "Started kubelet" in log
        assert "restarting failed container=kube-apiserver" not in log
