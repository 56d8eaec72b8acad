"""Files past each stated limit: the words of the refusal, and a function that writes them into a folder."""

import gzip

SITE = "sites: {a: {actors: {ce: {type: ComputeElement, speed: 1 MIPS}, se: {type: StorageElement, capacity: 0}}}}\n"


def files(make, name="s.yaml", **others):
    def write(folder):
        for other, make_other in others.items():
            (folder / other.replace("_", ".")).write_bytes(make_other())
        (folder / name).write_text(make())
        return folder / name

    return write


def chain_of_includes(folder):
    for number in range(60):
        (folder / f"{number}.yaml").write_text(f"include: {number + 1}.yaml")
    return folder / "0.yaml"


def aliases():
    return "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 9)}]\n" for n in range(12))


def entities():
    declared = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 9}">' for n in range(12))
    return f'<!DOCTYPE scenario [<!ENTITY e0 "x">{declared}]><scenario><site name="&e12;"/></scenario>'


def composites(inner, levels=12):
    rows = "".join(f"  c{n}: {inner.replace('NEXT', f'c{n + 1}')}\n" for n in range(levels))
    return f"composites:\n{rows}  c{levels}: {{}}\nsites: {{a: {{use: c0}}}}"


def passing(value):
    return composites(f"{{parameters: {{p: x}}, actors: {{i: {{use: NEXT, with: {{p: {value}}}}}}}}}", 30)


def jobs(keys, rest=""):
    return lambda: f"{SITE}{rest}\nworkload: {{jobs: {{j: {{runtime: 1, {keys}}}}}}}"


def workflow(keys):
    return lambda: f"{SITE}workload: {{workflows: {{w: {{{keys}}}}}}}"


def trace(piece, times):
    return files(lambda: SITE + "workload: {trace: {file: t.gz}}", t_gz=lambda: gzip.compress(piece) * times)


OVERSIZED = {
    "bytes": ("too many bytes", files(lambda: "#" * 17_000_000)),
    "values": ("too many values", files(lambda: f"a: [{'{},' * 1_100_000}]")),
    "YAML nesting": ("nesting", files(lambda: "a: " + "[" * 1_000_000)),
    "XML nesting": ("nesting", files(lambda: "<scenario>" + "<a>" * 100 + "</a>" * 100 + "</scenario>", "s.xml")),
    "XML values": ("too many values", files(lambda: f"<scenario>{'<a/>' * 3_000_000}</scenario>", "s.xml")),
    "aliases": ("too many values", files(aliases)),
    "alias in itself": ("contains itself", files(lambda: "a: &a [*a]")),
    "entities": ("entit", files(entities, "s.xml")),
    "include cycle": ("cycle", files(lambda: "include: s.yaml")),
    "include chain": ("levels of includes", chain_of_includes),
    "composite cycle": ("cycle", files(lambda: composites("{actors: {i: {use: c0}}}"))),
    "composite chain": ("levels of composites", files(lambda: composites("{actors: {i: {use: NEXT}}}", 60))),
    "composite copies": ("too many actors", files(lambda: composites("{actors: {i: {use: NEXT, count: 9}}}"))),
    "parameter lists": ("too many values", files(lambda: passing("[$p, $p, $p, $p]"))),
    "parameter text": ("too many characters", files(lambda: passing("$p$p$p$p"))),
    "sites": ("too many sites", files(lambda: "sites: {a: {count: 1000000000}}")),
    "workers": ("too many workers", files(lambda: SITE.replace("speed", "workers: 1000000000, speed"))),
    "links": (
        "too many links",
        files(lambda: "sites: {a: {count: 9000}}\nnetwork: {links: {between: [a, a], bandwidth: 1 Gb/s}}"),
    ),
    "routers": ("too many links", files(lambda: SITE + "network: {random: {routers: 1000000000, bandwidth: 1 Gb/s}}")),
    "files": ("too many files", files(lambda: SITE + "files: {f: {count: 1000000000, size: 0, at: a}}")),
    "jobs by count": ("too many jobs", files(jobs("count: 1000000000"))),
    "jobs by duration": ("too many jobs", files(jobs("duration: 1 d, interval: {distribution: exponential, mean: 0}"))),
    "inputs": ("too many inputs", files(jobs("count: 4000000, inputs: f", "files: {f: {count: 999, size: 0, at: a}}"))),
    "tasks": ("too many tasks", files(workflow("tasks: {t: {runtime: 1, count: 1000000}}"))),
    "workflows": ("too many tasks", files(workflow("tasks: {t: {runtime: 1, count: 1000}}, count: 1000000"))),
    "edges": (
        "too many edges",
        files(workflow("tasks: {a: &t {runtime: 1, count: 9000}, b: *t}, edges: {from: a, to: b}")),
    ),
    "JSON nesting": (
        "not WfFormat",
        files(workflow("file: w.json"), w_json=lambda: b'{"a": ' + b"[" * 10**6),
    ),
    "trace lines": ("too many lines", trace(b"\n" * 10**6, 900)),
    "trace line": ("characters in a line", trace(b"1" * 10**6, 900)),
    "trace size": ("too many characters", trace((b";" * 999 + b"\n") * 1000, 900)),
    "GML nesting": (
        "not valid GML",
        files(lambda: SITE + "network: {file: z.gml}", z_gml=lambda: b"graph [ " + b"a [ " * 10**5),
    ),
}
