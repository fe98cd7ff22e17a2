"""The code keeps to the folder table of docs/architecture.md."""

import re
import subprocess

import pytest
from support import ROOT

# All that the core may include from outside the project.
CORE_HEADERS = {"glib.h", "assert.h", "float.h", "limits.h", "math.h", "stdarg.h", "stddef.h", "stdint.h",
                "stdlib.h", "string.h", "regex.h", "arpa/inet.h"}
HOST_HEADERS = {"plugin/slurm": r"slurm/|src/|config\.h", "plugin/torque": r"pbs_|torque/|tm\.h"}
# All that it may call there: nothing that reads a clock, a file, the environment or a random source.
PURE = re.compile(r"""
    (__)?(mem(chr|cmp|cpy|move|set)|str(n?cmp|n?len|r?chr|c?spn|pbrk|str))(_chk)? | qsort(_r)? | bsearch
    | reg(comp|error|exec|free) | inet_pton | l?l?abs
    | (ceil|exp2?|fabs|floor|fmax|fmin|ldexp|log2?|pow|l?l?round|l?l?rint|sqrt)f?
    | g_(ascii|array|hash_table|ptr_array|queue|quark|string|unichar|utf8)_\w+
    | g_(atomic_)?(rc_box|ref_count)_\w+ | g_ref_string_(new|acquire|release)
    | g_(str|malloc|realloc|memdup|aligned)\w* | g_free | g_v?snprintf | g_(direct|int64)_(equal|hash)
    | g_set_error(_literal)? | g_mutex_(init|clear|lock|unlock) | g_time_zone_(un)?ref
    | g_date_(add_days|subtract_days|clear|get_\w+|set_dmy|strftime)
    | g_date_time_(new|new_from_unix_utc|get_\w+|to_timezone|to_unix|unref)
    # The compiler's own.
    | _GLOBAL_OFFSET_TABLE_ | __(cpu|aarch64)_\w+ | __popcount\w+ | __stack_chk_\w+
    """, re.VERBOSE)


def folder_table():
    rows = re.findall(r"^\| `([a-z/]+)/` \|.*\| *([a-z, ]*?) *\|$",
                      (ROOT / "docs" / "architecture.md").read_text().split("\n## ")[0], re.MULTILINE)
    return {folder: re.findall(r"\w+", uses) for folder, uses in rows}


FOLDERS = folder_table()


def within_reach(folder):
    return {folder}.union(*map(within_reach, FOLDERS[folder]))


CORE = sorted(within_reach("engine"))


def may_include(folder, header):
    if (ROOT / header).exists():
        return header.rpartition("/")[0] in within_reach(folder)
    for host, pattern in HOST_HEADERS.items():
        if re.match(pattern, header):
            return folder == host
    return header in CORE_HEADERS if folder in CORE else ".." not in header


def symbols_of_core(work):
    """As (file, name, section). The build's own objects will not do: link-time optimisation hides these."""
    flags = subprocess.check_output(["pkg-config", "--cflags", "glib-2.0"], text=True).split()
    symbols = []
    for folder in CORE:
        (scratch := work / folder).mkdir()
        subprocess.run(["cc", "-c", "-D_GNU_SOURCE", f"-I{ROOT}", *flags, *(ROOT / folder).glob("*.c")], cwd=scratch,
                       check=True)
        table = subprocess.check_output(["nm", "--format=sysv", "--print-file-name", *scratch.iterdir()], text=True)
        symbols += [(f"{folder}/{stem}.c", name, section)
                    for stem, name, section in re.findall(r"^.*/(\w+)\.o:([^ |]+) *\|.*\|(\S*)$", table, re.MULTILINE)]
    return symbols


def test_the_table_has_every_folder_of_code():
    with_code = {str(path.parent.relative_to(ROOT)) for path in [*ROOT.glob("*/*.c"), *ROOT.glob("plugin/*/*.c")]}
    assert set(FOLDERS) == with_code - {"bench", "tests"}
    assert CORE == ["engine", "model", "partitions", "sched"]


@pytest.mark.parametrize("folder", FOLDERS)
def test_includes_go_only_downwards_and_hosts_stay_in_their_adapters(folder):
    includes = [(path.name, header) for path in (ROOT / folder).rglob("*.[ch]")
                for header in re.findall(r'^\s*#\s*include\s*[<"]?([^>"\s]+)', path.read_text(), re.MULTILINE)]
    assert includes
    assert [(name, header) for name, header in includes if not may_include(folder, header)] == []


@pytest.mark.parametrize("folder, header", [
    ("sched", "engine/engine.h"), ("engine", "cfgparse/load.h"), ("engine", "time.h"), ("model", "stdio.h"),
    ("service", "slurm/slurm.h"), ("tools", "pbs_ifl.h"), ("plugin/torque", "src/common/list.h"),
    ("simulator", "service/host.h"), ("tools", "plugin/torque/link.h"), ("sched", "../engine/engine.h")])
def test_the_rule_refuses(folder, header):
    assert not may_include(folder, header)


def test_the_core_has_no_clock_io_or_mutable_global(tmp_path):
    symbols = symbols_of_core(tmp_path)
    own = {name for _, name, section in symbols if section != "*UND*"}
    assert "engine_step" in own
    assert [(file, name) for file, name, _ in symbols if name not in own and not PURE.fullmatch(name)] == []
    assert [(file, name) for file, name, section in symbols
            if not re.match(r"\*UND\*|\.(text|rodata|data\.rel\.ro)", section)] == []
