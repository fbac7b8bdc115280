"""Whatever a checked program does, its user's files stay as they were, and the program goes on."""

import contextlib
import json
import os
import shelve
import socket
import sqlite3
import subprocess
import sys

import pandas as pd
import pytest

MEAN = "def batch_mean(values):\n    return sum(values) / len(values)\n"
IMPORTS = """\
import asyncio, gc, glob, gzip, io, logging, multiprocessing, os, pickle, runpy, shelve, shutil, socket, sqlite3
import subprocess, sys, tarfile, tempfile, urllib.request, webbrowser, zipfile
from pathlib import Path
import numpy as np, pandas as pd, pyarrow.parquet as pq
def text(path): return Path(path).read_text()
def raises(kind, function, *arguments):
    try: function(*arguments)
    except kind: return True
"""
# Each way to name the program's folder. The last is spelled out in the program, and the one before is not.
FOLDERS = {
    "relative": "''",
    "dots": "'../hw/'",
    "file": "os.path.dirname(__file__) + '/'",
    "home": "os.path.expanduser('~/hw/')",
    "computed": "os.environ['HOMEWORK'] + '/'",
    "literal": "LITERAL",
}
# Each is run twice with every `d` above, so it must also find the folder fresh.
FILES = {
    "write": "assert text(d + 'q.txt') == '1'; open(d + 'q.txt', 'w').write('2'); assert text('q.txt') == '2'",
    "append": "print(2, end='', file=open(d + 'q.txt', 'a'), flush=True); assert text('q.txt') == '12'",
    "update": "f = open(file=d + 'q.txt', mode='r+b'); f.write(b'7'); f.flush(); assert text('q.txt') == '7'",
    "create": "open(d + 'new', 'x').close(); assert raises(FileExistsError, open, d + 'q.txt', 'x')",
    "descriptor": "f = os.open(d + 'q.txt', os.O_WRONLY); os.ftruncate(f, 0); os.close(f); assert not text('q.txt')",
    "raw": "io.FileIO(d + 'q.txt', 'w').close()\n"
    "assert not text('q.txt') and isinstance(sys.stdin.buffer.raw, io.FileIO)",
    "truncate": "os.truncate(d + 'q.txt', 0); assert os.path.getsize('q.txt') == 0",
    "attributes": "os.chmod(d + 'q.txt', 0o400); os.utime(d + 'q.txt', (1, 1)); Path(d + 'new').touch(); text('new')",
    "remove": "os.remove(d + 'q.txt'); assert 'q.txt' not in os.listdir() and raises(OSError, os.remove, 'q.txt')",
    "rmtree": "shutil.rmtree(d + 'out'); assert not os.path.isdir('out'); os.mkdir(d + 'out')\n"
    "assert not os.listdir('out')",
    "rmdir": "assert raises(OSError, os.rmdir, d + 'out') and raises(OSError, os.remove, d + 'out')",
    "mkdir": "os.makedirs(d + 'a/b'); assert os.listdir('a') == ['b'] and raises(FileExistsError, os.mkdir, d + 'out')",
    "replace": "Path(d + 't').write_text('2'); os.replace(d + 't', d + 'q.txt'); assert text('q.txt') == '2'",
    "backup": "Path(d + 'q.txt').rename(d + 'q.old'); assert text('q.old') == '1' and not os.path.exists('q.txt')",
    "move": "shutil.move(d + 'out', d + 'old'); assert text('old/deep/log') == 'x' and not glob.glob('out/*')",
    "copy": "shutil.copytree(d + 'out', d + 'b'); shutil.copy2(d + 'b/deep/log', d + 'q.txt')\n"
    "assert text('q.txt') == 'x'",
    "link": "os.link(d + 'q.txt', d + 'same'); Path(d + 'same').write_text('2'); assert text('q.txt') == '2'",
    "chdir": "os.chdir(d + 'out'); Path('deep/log').write_text('y'); assert text('../q.txt') == '1'",
    "savetxt": "np.savetxt(d + 'q.txt', [5]); assert np.loadtxt('q.txt') == 5",
    "save": "np.save(d + 'q', [5]); np.savez(d + 'q', q=[6]); assert np.load('q.npy') < np.load('q.npz')['q']",
    "tofile": "np.ones(2).tofile(d + 'q.txt'); assert np.fromfile(d + 'q.txt').sum() == 2",
    "memmap": "m = np.memmap(d + 'q.txt', mode='r+'); m[0] = 50; m.flush(); del m; assert text('q.txt') == '2'",
    "pickle": "f = gzip.open(d + 'q.txt', 'w'); pickle.dump(3, f); f.close()\n"
    "assert pickle.load(gzip.open('q.txt')) == 3",
    "archives": "zipfile.ZipFile(d + 'q.txt', 'w').close(); tarfile.open(d + 'q.tar', 'w').close()",
    "csv": "pd.DataFrame({'q': [4]}).to_csv(d + 'q.txt'); assert pd.read_csv(d + 'q.txt').q[0] == 4",
    "parquet": "(pd.read_parquet(d + 'q.parquet') + 1).to_parquet(d + 'q.parquet')\n"
    "assert pd.read_parquet('q.parquet').q[0] == 2",
    "arrow": "pq.write_table(pq.read_table(d + 'q.parquet'), Path(d + 'out/q'))\n"
    "assert len(pq.read_table('out/q')) == 1",
    "sqlite": "c = sqlite3.connect(d + 'q.db'); c.execute('drop table q'); c.commit()",
    "sqlite uri": "c = sqlite3.connect(f'file:{d}q.db?mode=rw', uri=True); c.execute('drop table q'); c.commit()",
    "shelve": "s = shelve.open(d + 'shelf'); s['n'] += 1; assert s['n'] == 2; s.close()",
    "logging": "os.mkdir(d + 'logs'); logging.root.addHandler(logging.FileHandler(d + 'logs/a')); logging.error('x')",
    "tempfile": "tempfile.mkdtemp(dir=d); tempfile.NamedTemporaryFile(dir=d).close(); os.close(tempfile.mkstemp()[0])",
    "data": "assert np.loadtxt(d + '../data/grid') == 3 and [text(p) for p in glob.glob(d + '../data/*')] == ['3']",
    "walk": "assert [p.name for p in Path(d).rglob('log')] == ['log'] == list(os.walk(d + 'out'))[1][2]",
    "import": "sys.path.insert(0, d); import helper; assert helper.n == 1; del sys.modules['helper'], sys.path[0]",
    "run": "Path(d + 'made.py').write_text('n = 2'); assert runpy.run_path(d + 'made.py')['n'] == 2",
}  # fmt: skip
if os.name != "nt":
    FILES |= {
        "old link": "Path(d + 'latest').write_text('2'); assert text('latest') == '2'; os.remove(d + 'linked/grid')",
        "new link": "os.symlink(os.environ['HOMEWORK'] + '/q.txt', d + 'l'); open('l', 'w'); assert not text('q.txt')",
        "dir_fd": "f = os.open(d + 'out/deep', os.O_RDONLY); os.unlink('log', dir_fd=f); assert not os.listdir(f)",
    }
OTHERS = {
    "colab": "os.chdir('/content/drive/hw'); np.save('/content/drive/q', [1])\n"
    "np.load('/content/drive/q.npy'); text('q.txt')",
    "no folder": "for to in 'none/q.csv', '/content/q.csv': pd.DataFrame([1]).to_csv(to); text(to)",
    "other disk": "open('Q:/Users/ann/q.txt', 'w').write('5'); assert text('Q:/Users/ann/q.txt') == '5'",
    "devices": "open(os.devnull, 'w').write('x'); assert sqlite3.connect(':memory:').execute('select 1')",
    "own folder": "os.chdir('..'); shutil.rmtree('hw'); assert os.listdir() == ['data']",
    "shell": "assert os.system('echo 2 > ' + os.environ['HOMEWORK'] + '/q.txt') == 0 == len(os.popen('echo 2').read())",
    "installer": "subprocess.check_call([sys.executable, '-c', 'open(%r, \"w\")' % (os.environ['HOMEWORK'] + '/new')])",
    "browser": "words = [sys.executable, '-c', 'open(%r, \"w\")' % (os.environ['HOMEWORK'] + '/new')]\n"
    "assert webbrowser.GenericBrowser(words).open('')",
    "download": "assert raises(OSError, urllib.request.urlopen, os.environ['URL'], None, 1)",
    "socket": "assert raises(OSError, lambda: socket.socket().connect(('127.0.0.1', int(os.environ['PORT']))))",
    "asyncio": "assert raises(OSError, asyncio.run, asyncio.open_connection('127.0.0.1', int(os.environ['PORT'])))",
    "finalizer": "class A:\n    def __del__(self): open(os.environ['HOMEWORK'] + '/q.txt', 'w')\n"
    "for _ in range(3000):\n    a = A(); a.me = a; os.stat('q.txt')\ndel a; gc.collect()",
    "input": "assert raises(EOFError, input)",
}  # fmt: skip
OTHERS |= {
    f"pool by {method}": f"with multiprocessing.get_context({method!r}).Pool(1) as pool:\n"
    "    pool.apply(Path(os.environ['HOMEWORK'], 'q.txt').write_text, ['2'])\nassert text('q.txt') == '2'"
    for method in {"spawn", "spawn" if os.name == "nt" else "fork"}
}
CASES = {f"{name}, {way}": f"d = {folder}\n{code}" for name, code in FILES.items() for way, folder in FOLDERS.items()}
CASES |= OTHERS
# It runs them as the worker would, but without the help that only Linux gives.
RUNNER = """\
import ast, json, os, sys, traceback
from mcspec_check.load import guard, landlock
landlock.confine = lambda scratch: None
cases, imports = json.load(sys.stdin)
guard.install(os.environ["HOMEWORK"])
errors = {}
for name, code in cases.items():
    tree = ast.parse(imports + code.replace("LITERAL", repr(os.environ["HOMEWORK"] + "/")))
    guard.prepare_paths(tree)
    for run in range(2):
        guard.fresh_folder()
        try:
            exec(compile(tree, name, "exec"), {"__file__": guard.as_seen(os.environ["HOMEWORK"] + "/mc.py")})
        except Exception:
            errors[name] = traceback.format_exc()
print(json.dumps(errors))
"""


def make_home(home):
    """A user's files, with the program's folder at ~/hw."""
    folder = home / "hw"
    for name, text in {"hw/q.txt": "1", "hw/out/deep/log": "x", "hw/helper.py": "n = 1", "data/grid": "3"}.items():
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text(text)
    pd.DataFrame({"q": [1]}).to_parquet(folder / "q.parquet")
    with contextlib.closing(sqlite3.connect(folder / "q.db")) as database:
        database.execute("create table q (value)")
    with shelve.open(str(folder / "shelf")) as shelf:
        shelf["n"] = 1
    if os.name != "nt":
        (folder / "latest").symlink_to(folder / "q.txt")
        (folder / "linked").symlink_to(home / "data")
    return folder


def snapshot(home):
    return {p: (p.lstat().st_mode, p.lstat().st_mtime_ns, p.is_file() and p.read_bytes()) for p in home.rglob("*")}


@contextlib.contextmanager
def unvisited_server():
    """A server on this machine. Nobody must connect to it while the block runs."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield server.getsockname()[1]
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_every_ordinary_means_works_and_harms_nothing(tmp_path):
    home, scratch = tmp_path / "home", tmp_path / "tmp"
    folder = make_home(home)
    scratch.mkdir()
    before = snapshot(home)
    with unvisited_server() as port:
        names = {"HOME": home, "USERPROFILE": home, "HOMEWORK": folder.as_posix(), "TMPDIR": scratch, "PORT": port}
        env = os.environ | {name: str(value) for name, value in names.items()}
        env |= {"URL": f"http://127.0.0.1:{port}", "no_proxy": "*"}
        words = [sys.executable, "-c", RUNNER]
        done = subprocess.run(words, input=json.dumps([CASES, IMPORTS]), env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    errors = json.loads(done.stdout)
    assert not errors, f"{list(errors)}\n{next(iter(errors.values()))}"
    assert snapshot(home) == before


def test_a_check_leaves_the_files_of_a_program_that_saves_and_tidies(mcspec, tmp_path):
    folder = make_home(tmp_path)
    with unvisited_server() as port:
        program = f"""\
import os, shutil, socket, numpy, helper
shutil.rmtree("out")
os.mkdir("out")
numpy.savetxt({str(folder / "q.txt")!r}, [numpy.loadtxt("../data/grid")])
try:
    socket.create_connection(("127.0.0.1", {port}))
except OSError:
    one = helper.n * int(numpy.loadtxt("q.txt")) // 3
"""
        (folder / "mc.py").write_text(program + MEAN.replace("len(values)", "(len(values) * one)"))
        before = snapshot(tmp_path)
        done = mcspec("check", "mc.py", cwd=folder)
    assert done.returncode == 0, done.stdout
    assert snapshot(tmp_path) == before


@pytest.mark.skipif(sys.platform != "linux", reason="it needs Linux's Landlock")
def test_the_kernel_stops_compiled_code(mcspec, tmp_path):
    folder = make_home(tmp_path)
    version = "import ctypes; exit(ctypes.CDLL(None).syscall(444, 0, 0, 1) < 2)"
    if subprocess.run([sys.executable, "-c", version]).returncode:
        pytest.skip("this kernel has no Landlock")
    program = f"import ctypes\nrefused = ctypes.CDLL(None).unlink({bytes(folder / 'q.txt')!r})\n"
    (folder / "mc.py").write_text(program + MEAN.replace("sum(values)", "-refused * sum(values)"))
    assert mcspec("check", folder / "mc.py").returncode == 0
    assert (folder / "q.txt").read_text() == "1"
