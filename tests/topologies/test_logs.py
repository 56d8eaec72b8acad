"""Each format of log, with values worked out by hand."""

import gzip
import json

import pytest
from grids import ce, column, refusal, run, site, star

import topologies

GIB = 2**30


def traced(path, element=None, **keys):
    return {"sites": {"a": site(ce=element or ce(cores=16))}, "workload": {"trace": {"file": str(path), **keys}}}


def read(path, **keys):
    """Each job's name, submit, run time, cores, estimate, wait, user and memory; and the notes."""
    scenario = topologies.load(traced(path, **keys))
    fields = "name", "submit", "runtime", "cores", "estimate", "recorded_wait", "user", "memory"
    return [tuple(getattr(job, key) for key in fields) for job in scenario.workload.jobs], "\n".join(scenario.notes)


def swf(number, submit=0, runtime=10, cores=1, wait=0, used=-1, asked=-1, status=1, user=-1, after=-1, think=-1):
    return (
        f"{number} {submit} {wait} {runtime} {cores} -1 {used} -1 -1 {asked} {status} {user} 1 1 1 1 {after} {think}\n"
    )


SUMMARY, PARTS = swf(1, 5, 100), swf(1, 5, 60, status=2) + swf(1, -1, 40, wait=30, status=3)


@pytest.mark.parametrize(
    "lines",
    [SUMMARY, PARTS, SUMMARY + PARTS, PARTS + SUMMARY, swf(1, 5, 60, status=2) + swf(1, 900, 40, status=4)],
    ids=["whole", "parts", "both", "summary last", "parts with times"],
)
def test_a_preempted_job_is_one_job_however_it_is_listed(write, lines):
    jobs, _ = read(write("t.swf", lines + swf(2, 2000) + swf(1, 3000, 7)))
    assert [job[:3] for job in jobs] == [("1", 0, 100), ("2", 1995, 10), ("1#2", 2995, 7)]


def test_swf_memory_is_in_kilobytes_for_each_processor_and_makes_jobs_wait(write):
    path = write("t.swf", swf(1, cores=2, asked=2**20, used=5, user=7, wait=3) + swf(2, cores=2, used=2**20))
    assert read(path)[0] == [("1", 0, 10, 2, None, 3, "7", 2 * GIB), ("2", 0, 10, 2, None, 0, None, 2 * GIB)]
    tight = ce(cores=4, memory="3 GiB")
    assert column(traced(path, tight), "start") == {"1": 0, "2": 10}
    assert column(traced(path, tight, ignore="Memory"), "start") == {"1": 0, "2": 0}
    assert column(traced(path, ignore="users"), "user") == {"1": None, "2": None}


def test_an_swf_job_that_was_cancelled_in_the_queue_is_not_replayed(write):
    cancelled = "2 5 500 0 -1 -1 -1 16 200 -1 5 2 1 -1 1 -1 -1 -1\n"
    jobs, notes = read(write("t.swf", swf(1) + cancelled + swf(3, status=5)))
    assert ([job[0] for job in jobs], "1 record skipped for never having started" in notes) == (["1", "3"], True)


def test_swf_memory_in_another_unit_is_left_out_with_a_note(write):
    jobs, notes = read(write("t.swf", swf(1, asked=4 * GIB)))
    assert (jobs[0][-1], "1 record with memory left out" in notes) == (0, True)


def test_a_job_waits_for_its_preceding_job_unless_the_log_has_the_wait_in_it(write):
    path = write("t.swf", swf(1) + swf(2, after=1) + swf(3, after=2) + swf(4, after=1) + swf(5, 4, after=1))
    results = run(traced(path))
    assert dict(results.jobs.zipped("job", "start")) == {"1": 0, "2": 10, "3": 20, "4": 10, "5": 4}
    assert "1 record submitted when the log says" in str(results.scenario.notes)
    assert results.audit()
    assert set(column(traced(path, ignore="preceding"), "wait").values()) == {0}


@pytest.mark.parametrize("model", ["edgsim", "gridsim", "dgridsim-1"])
def test_a_logs_users_stand_at_the_services_unless_the_scenario_lists_them(write, model, tmp_path):
    text = "JobID|User|Submit|Elapsed|NCPUS\n1|ann|0|00:00:05|1\n2|b.o|0|00:00:05|1\n"
    scenario = star({"a": site(ce=ce()), "b": {}}, {}, model=model)
    scenario["workload"] = {
        "trace": {"file": str(write("t", text)), "format": "sacct"},
        "users": {"Ann": {"site": "b"}},
    }
    results = run(scenario)
    assert (dict(results.grid.users), results.jobs.column("user")) == ({"Ann": "b", "b.o": "a"}, ["Ann", "b.o"])
    results.save(tmp_path / "out")
    assert type(results).load(tmp_path / "out").audit()
    assert run(tmp_path / "out/scenario.yaml").summary["digest"] == results.summary["digest"]


SACCT = """\
JobID|JobName|User|Partition|Submit|Start|End|Elapsed|Timelimit|NNodes|NCPUS|ReqMem|State
7_1|a "b|c|ann|cpu|2024-02-28T23:59:00|2024-02-29T00:00:00|2024-03-01T00:00:05|1-00:00:05|2-00:00:00|2|4|2Gn|TIMEOUT
7_1.batch|batch|||2024-02-29T00:00:00|2024-02-29T00:00:00|2024-03-01T00:00:05|1-00:00:05||1|2|2Gn|CANCELLED
8|x|bob|gpu|2024-02-29T00:00:00|2024-02-29T00:00:00|2024-02-29T00:01:30|01:30|UNLIMITED|1|2|512Mc|COMPLETED
9|x|bob|gpu|2024-02-29T00:00:00|2024-02-29T00:09:00|2024-02-29T00:09:00|00:00:00|10:00|1|2|1G|CANCELLED by 0
10_[1-5]|x|bob|gpu|2024-02-29T00:00:00|Unknown|Unknown|00:00:00|10:00|1|2|1G|PENDING
"""
FROM_SACCT = [("7_1", 0, 86405, 4, 172800, 60, "ann", 4 * GIB), ("8", 60, 90, 2, None, 0, "bob", GIB)]
PLAIN = SACCT.replace('a "b|c', "a b")


def aligned(text):
    rows = [line.split("|") for line in text.splitlines()]
    return "".join(" ".join(cell.rjust(19) for cell in row) + " \n" for row in [rows[0], ["-" * 19] * 13, *rows[1:]])


@pytest.mark.parametrize(
    "content",
    [
        SACCT,
        SACCT.replace("\n", "|\r\n"),
        SACCT + SACCT,
        "\ufeffOur jobs\n\n" + PLAIN.replace("|", ";").replace("JobID", "JOB ID").replace("2024-02-28T", "28.2.2024 "),
        PLAIN.replace("|", ",").replace("T0", " 0").replace("2024-02-28T", "28 Feb 2024 "),
        PLAIN.replace("Elapsed", "TotalCPU"),
        aligned(PLAIN),
    ],
    ids=["-P", "-p", "twice", "title", "spreadsheet", "no Elapsed", "aligned"],
)
def test_sacct_in_each_of_its_forms(write, content):
    jobs, notes = read(write("t.txt", content), format="sacct")
    assert jobs == FROM_SACCT
    assert "records skipped for never having started" in notes


def test_sacct_with_raw_columns_and_unix_times(write):
    text = (
        "JobIDRaw|UID|Submit|ElapsedRaw|TimelimitRaw|AllocTRES\n5|42|1700000000|75|2|billing=9,cpu=3,mem=1.50G,node=1"
    )
    jobs, _ = read(write("t.gz", gzip.compress(text.encode())), format="SACCT")
    assert jobs == [("5", 0, 75, 3, 120, None, "42", 1.5 * GIB)]


@pytest.mark.parametrize("order", [1, -1])
def test_a_job_that_was_running_in_one_of_two_exports_has_its_whole_time(write, order):
    export = "JobID|Submit|Start|Elapsed|NCPUS|State\n1|1700000000|1700000005|{}|4|{}\n"
    exports = [export.format("01:00:00", "RUNNING"), export.format("09:00:00", "COMPLETED")]
    jobs, notes = read(write("t", "".join(exports[::order])), format="sacct")
    assert ([job[2] for job in jobs], "still running" in notes) == ([9 * 3600], False)
    assert "1 record still running" in read(write("t", exports[0]), format="sacct")[1]


def test_what_sacct_cuts_short_at_its_default_widths(write):
    text = """\
JobID            Submit    Elapsed  Timelimit      NCPUS  AllocTRES      State
------------ ---------- ---------- ---------- ---------- ---------- ----------
12345678     1700000000   02:00:00 Partition+          4 billing=4+  COMPLETED
12345678.ba+ 1700000000   02:00:00                     4 cpu=4,mem+  COMPLETED
12345679_[1+ 1700000000   00:00:00   01:00:00          4               PENDING
"""
    jobs, notes = read(write("t", text), format="sacct")
    assert jobs == [("12345678", 0, 7200, 4, None, None, None, 0)]
    assert "1 record without memory, since sacct has cut" in notes
    assert "cut 14-00:00:+ short" in refusal(
        traced(write("t", text.replace("Partition+", "14-00:00:+")), format="sacct")
    )


def test_slurms_partitions_pin_by_name(write):
    scenario = star({"a": site(ce=ce(cores=8)), "b": site(ce=ce(cores=8))}, {})
    trace = {"file": str(write("t", SACCT)), "format": "sacct", "partitions": {"cpu": "b", "gpu": "b"}}
    assert column(scenario | {"workload": {"trace": trace}}, "site") == {"7_1": "b", "8": "b"}
    assert "have names" in refusal(scenario | {"workload": {"trace": trace | {"partitions": ["a"]}}})


def slurm_log(write, day, *jobs):
    """Each job is its times of submission, start and end on that day, and its elapsed time."""
    rows = [
        "|".join([str(number), *(f"{day}T{time}:00" for time in times), f"{elapsed}:00", "1"])
        for number, (*times, elapsed) in enumerate(map(str.split, jobs))
    ]
    return write("t", "\n".join(["JobID|Submit|Start|End|Elapsed|NCPUS", *rows]))


def minutes(jobs):
    """Each job's submission, wait and run time."""
    return [(job[1] / 60, job[5] / 60, job[2] / 60) for job in jobs]


def test_the_hour_that_summer_time_skips_does_not_pass(write):
    """In Berlin, 02:00 became 03:00 on that day."""
    path = slurm_log(
        write, "2024-03-31", "01:00 01:30 04:00 01:30", "01:50 03:10 03:20 00:10", "03:00 03:00 03:05 00:05"
    )
    jobs, notes = read(path, format="sacct", timezone="europe/berlin")
    assert (minutes(jobs), "hour" in notes) == ([(0, 30, 90), (50, 20, 10), (60, 0, 5)], False)
    assert "name the log's time zone in workload.trace.timezone" in refusal(traced(path, format="sacct"))
    assert "is the log's zone UTC?" in read(path, format="sacct", timezone="UTC")[1]


def test_a_time_in_the_hour_that_comes_twice_is_settled_by_the_jobs_other_times(write):
    """In Berlin, 03:00 became 02:00 on that day. Only the last job fits both hours."""
    rows = "01:00 02:10 03:10 02:00", "01:10 02:10 03:10 01:00", "02:50 02:05 02:15 00:10", "02:55 02:56 02:57 00:01"
    jobs, notes = read(slurm_log(write, "2024-10-27", *rows), format="sacct", timezone="Europe/Berlin")
    assert minutes(jobs) == [(0, 70, 120), (10, 120, 60), (110, 15, 10), (115, 1, 1)]
    assert "1 record possibly an hour out" in notes


@pytest.mark.parametrize(
    ("times", "submissions"),
    [
        ("02:10 02:50 02:20 02:40", [0, 40, 70, 90]),
        ("02:10 02:20 02:40 02:50", [0, 10, 30, 40]),
        ("02:10 02:50 02:40 02:20", [0, 10, 30, 40]),
    ],
)
def test_ids_show_where_the_clocks_went_back_if_the_times_step_back_once(write, times, submissions):
    """Each job starts at once and runs for a minute, so its own times fit both hours."""
    rows = [f"{time} {time} {time[:-1]}1 00:01" for time in times.split()]
    jobs, notes = read(slurm_log(write, "2024-10-27", *rows), format="sacct", timezone="Europe/Berlin")
    assert minutes(jobs) == [(submit, 0, 1) for submit in submissions]
    assert "4 records possibly an hour out" in notes


def test_ids_settle_each_years_repeated_hour_whatever_the_order_of_the_rows(write):
    """The clocks went back on two Sundays that are 52 weeks apart."""
    submissions = {
        "10_1": "2023-10-29T02:10",
        "10_2": "2023-10-29T02:10",
        "9": "2023-10-29T02:50",
        "21": "2024-10-27T02:20",
        "20": "2024-10-27T02:50",
    }
    rows = [f"{name}|{submit}:00|00:01:00|1|COMPLETED" for name, submit in submissions.items()]
    path = write("t", "\n".join(["JobID|Submit|Elapsed|NCPUS|State", *rows]))
    jobs, _ = read(path, format="sacct", timezone="Europe/Berlin")
    year = 52 * 7 * 24 * 60
    assert [job[1] / 60 for job in jobs] == [0, 20, 20, year, year + 30]


@pytest.mark.parametrize(("day", "is_noted"), [("2024-03-31", True), ("2024-11-03", True), ("2024-06-30", False)])
def test_a_log_without_a_zone_is_noted_if_clocks_changed_during_it(write, day, is_noted):
    path = slurm_log(write, day, "00:10 00:10 00:20 00:10", "05:00 05:00 05:10 00:10")
    assert ("workload.trace.timezone" in read(path, format="sacct")[1]) == is_noted
    assert "timezone" not in read(path, format="sacct", timezone="UTC")[1]


def test_htcondors_dates_follow_the_zone_too(write):
    text = "QDate,JobStartDate,CompletionDate\n2024-10-27 02:50,2024-10-27 02:05,2024-10-27 03:05"
    assert minutes(read(write("t.csv", text), format="htcondor", timezone="Europe/Berlin")[0]) == [(0, 15, 60)]


@pytest.mark.parametrize(
    ("submit", "keys", "words"),
    [
        ("2024-03-31T02:30:00", {}, "t:2: Submit: the clocks of Europe/Berlin skipped 2024-03-31 02:30:00"),
        ("2024-03-31T02:30:00Z", {}, "timezone has no effect"),
        ("1700000000", {}, "timezone has no effect"),
        ("1700000000", {"format": "swf"}, "the format swf has no dates"),
        ("2024-03-01", {"timezone": "Europe/Berln"}, "did you mean 'Europe/Berlin'?"),
        ("2024-03-01", {"timezone": "CEST"}, "Europe/Berlin or UTC; give a region and a city"),
    ],
)
def test_a_zone_that_does_not_fit_is_refused(write, submit, keys, words):
    path = write("t", f"JobID|Submit|Elapsed|NCPUS\n1|{submit}|00:01:00|1")
    assert words in refusal(traced(path, **{"format": "sacct", "timezone": "Europe/Berlin"} | keys))


ADS = [  # The latest comes first.
    {"ClusterId": 10, "ProcId": 0, "Owner": "bob", "QDate": 1700000000, "JobStartDate": 1700000050},
    {"ClusterId": 9, "ProcId": 1, "Owner": "ann", "QDate": 1700000000, "JobStartDate": 1700000020},
    {"ClusterId": 8, "ProcId": 0, "Owner": "ann", "QDate": 1690000000, "JobStartDate": 0},
    {"ClusterId": 7, "ProcId": 0, "Owner": "ann", "QDate": 1690000000, "JobStartDate": 1690000001},
]
for ad, wall, universe in zip(ADS, (30.0, 100.5, 0.0, 999.0), (5, 5, 5, 7), strict=True):
    ad |= {"RemoteWallClockTime": wall, "JobUniverse": universe, "RequestCpus": 2, "RequestMemory": 1024}


def as_long(end):
    return "".join("".join(f"{key} = {json.dumps(value)}\n" for key, value in ad.items()) + end for ad in ADS)


def as_table(separator):
    return "\n".join(separator.join(map(str, row)) for row in [ADS[0], *(ad.values() for ad in ADS)])


@pytest.mark.parametrize(
    "content",
    [
        as_long("\n"),
        as_long('*** Offset = 0 ClusterId = 1 ProcId = 0 Owner = "x"\n'),
        json.dumps(ADS, indent=1),
        "\n".join(map(json.dumps, ADS)),
        as_table("   "),
        as_table(","),
        as_table(";").replace(".", ","),
    ],
    ids=["-long", "history file", "-json", "-jsonl", "-af:h", "csv", "decimal commas"],
)
def test_htcondor_in_each_of_its_forms(write, content):
    jobs, notes = read(write("history", content), format="htcondor")
    assert jobs == [("9.1", 0, 100.5, 2, None, 20, "ann", GIB), ("10.0", 0, 30, 2, None, 50, "bob", GIB)]
    assert "1 record skipped for never having started" in notes
    assert "1 record skipped for running on the submit host" in notes


def test_htcondor_without_ids_or_wall_times_and_with_expressions(write):
    text = "QDate = 100\nJobStartDate = 110\nJobCurrentStartDate = 150\nCompletionDate = 170\nRequestMemory = f(x, 1)\n"
    jobs, notes = read(write("history", text), format="htcondor")
    assert jobs == [("1", 0, 20, 1, None, 10, None, 0)]
    assert ("given one core" in notes, "is an expression" in notes) == (True, True)


def test_a_job_in_two_joined_htcondor_exports_counts_once(write):
    once, twice = (write(f"{times}.txt", as_long("\n") * times) for times in (1, 2))
    assert read(twice, format="htcondor")[0] == read(once, format="htcondor")[0]


def test_htcondors_reals_may_have_an_exponent(write):
    text = "QDate = 100\nRemoteWallClockTime = 1.230000000000000E+02\nRequestMemory = 2.048000000000000E+03\n"
    assert read(write("history", text), format="htcondor")[0] == [("1", 0, 123, 1, None, None, None, 2 * GIB)]


def batsim(profile, /, **job):
    profiles = {"p": profile, "ten": {"type": "delay", "delay": 10}}
    return json.dumps({"jobs": [{"id": "w!1", "subtime": 5, "res": 4, "profile": "p", **job}], "profiles": profiles})


@pytest.mark.parametrize(
    ("profile", "job", "seconds"),
    [
        ({"type": "DelayProfile", "delay": 20.25}, {"walltime": -1}, 20.25),
        ({"type": "delay", "delay": 20}, {"walltime": 15}, 15),
        ({"type": "composed", "seq": ["ten", "ten"], "repeat": 3}, {}, 60),
        ({"type": "composed", "seq": ["ten", "ten"], "nb": 4}, {}, 80),
        ({"type": "sequential_composition", "seq": ["ten"]}, {}, 10),
        ({"type": "ptask", "cpu": [1e9, 3e9, 0, 0]}, {}, 3),
        ({"type": "ptask_homogeneous", "cpu": 8e9}, {}, 8),
        ({"type": "ptask_homogeneous", "cpu": 8e9, "generation_strategy": "defined_amount_spread_uniformly"}, {}, 2),
        ({"type": "parallel_homogeneous", "cpu": 8e9, "com": 5}, {}, 8),
        ({"type": "parallel_homogeneous_total", "cpu": 8e9, "com": 0}, {}, 2),
        ({"type": "ParallelTaskProfile", "cpu": [1e9, 3e9, 0, 0]}, {}, 3),
    ],
)
def test_batsims_profiles(write, profile, job, seconds):
    results = run(traced(write("w.json", batsim(profile, **job)), format="batsim"))
    assert list(results.jobs.zipped("job", "cores", "finish")) == [("w!1", 4, seconds)]


@pytest.mark.parametrize(
    ("format", "content", "words"),
    [
        ("sacct", "JobID|Elapsed|NCPUS\n1|00:00:01|1", "t:1: there is no column Submit"),
        ("sacct", SACCT.replace("01:30|U", "soon|U"), "t:4: Elapsed: expected a time"),
        ("sacct", SACCT.replace("2024-02-28T23:59:00", "02/03/24 10:00"), "t:2: Submit: 02/03/24 10:00 could have"),
        ("sacct", "JobID|Submit|Elapsed|NCPUS\n1|14:30:00|00:01|1", "neither a date nor a Unix time"),
        ("sacct", "JobID|Submit|Elapsed|NCPUS\n1|45352.41|00:01|1", "neither a date nor a Unix time"),
        ("htcondor", as_table(";").replace("1024", "1,024"), "RequestMemory: 1,024 could be"),
        ("sacct", SACCT.replace("2024-02-28", "2024-02-30"), "not a date"),
        ("sacct", SACCT.replace("23:59:00", "23:59:00Z"), "time zone"),
        ("sacct", aligned(PLAIN.replace("ann", "annabel+")), "cut annabel+ short"),
        ("sacct", SACCT.replace("ReqMem", "Comment"), "not clear which"),
        ("sacct", SACCT.splitlines()[0] + "\n" + SACCT.splitlines()[2], "1 passed over as steps"),
        ("sacct", '{"meta": {"Slurm": {}}}', "the JSON of sacct"),
        ("htcondor", " ID     OWNER          SUBMITTED   RUN_TIME     ST COMPLETED   CMD\n", "-long, -json or"),
        ("htcondor", "[" * 5000, "not a list of jobs"),
        ("batsim", batsim({"type": "smpi"}), "the type smpi, which is not read"),
        ("batsim", batsim({"type": "composed", "seq": ["p"]}), "contains itself"),
        ("batsim", batsim({"type": "delay", "delay": 1}, profile="tenn"), "did you mean 'ten'"),
        ("batsim", batsim({"type": "delay", "delay": -1}), "delay"),
        ("swf", "JobID Submit State\n" + swf(1) + swf(2, runtime="x"), "t:3: the run time"),
        ("swf", SACCT, "format: sacct"),
        ("swf", as_long("\n"), "format: htcondor"),
        ("swf", batsim({}), "format: batsim"),
        ("sacct", swf(1), "format: swf"),
        ("swf", "04/01/2024 10:00:00;E;1.host;user=x", "a PBS accounting log"),
    ],
    ids=lambda value: value[-24:],
)
def test_a_bad_log_is_refused_with_its_cause(write, format, content, words):
    assert words in refusal(traced(write("t", content), format=format))


def test_more_load_shortens_the_gaps_and_nothing_else(write):
    jobs, _ = read(write("t", SACCT), format="sacct", load="300%", submit="1 min")
    assert jobs == [(*job[:1], 60 + job[1] / 3, *job[2:]) for job in FROM_SACCT]
