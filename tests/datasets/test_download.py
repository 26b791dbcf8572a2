"""Downloads, tested against a local HTTP server."""

import hashlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest

import metricval as mv
from metricval.datasets.download import download_release
from metricval.datasets.rexerr import reader

CONTENT = b"id,value\n" + b"".join(b"%d,1\n" % number for number in range(50_000))


@pytest.fixture
def release(tmp_path, monkeypatch):
    """Serve `files` and their checksums. Each of `failures` corrupts one response."""
    monkeypatch.setenv("METRICVAL_CACHE", str(tmp_path))
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    state = SimpleNamespace(
        files={"a/data.csv": CONTENT}, failures=[], requests=[], requires_login=False
    )

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            name = self.path[1:]
            start = int(self.headers.get("Range", "bytes=0-")[6:-1])
            state.requests.append((name, start))
            checksums = "".join(
                f"{hashlib.sha256(body).hexdigest()} {file}\n" for file, body in state.files.items()
            )
            failure = state.failures.pop(0) if state.failures and name in state.files else None
            body = state.files.get(name, checksums.encode())[start:]
            body = b"<html>Sign in</html>" if failure == "login" or state.requires_login else body
            self.send_response(206 if start else 200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(
                {"truncated": body[: len(body) // 2], "corrupt": body[::-1]}.get(failure, body)
            )

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        state.url = f"http://127.0.0.1:{server.server_port}/"
        state.server = server
        state.download = lambda: download_release("set", state.url, ["a/data.csv"]) / "a/data.csv"
        yield state
        server.shutdown()


def test_file_is_downloaded_once(release):
    assert release.download().read_bytes() == release.download().read_bytes() == CONTENT
    assert len(release.requests) == 2


def test_truncated_download_is_resumed(release):
    release.failures = ["truncated"]
    assert release.download().read_bytes() == CONTENT
    assert release.requests[-1][1] > 0


@pytest.mark.parametrize(("failure", "message"), [("corrupt", "checksum"), ("login", "login page")])
def test_invalid_file_is_discarded_and_a_retry_succeeds(release, tmp_path, failure, message):
    release.failures = [failure] * 4
    with pytest.raises(mv.InputError, match=message):
        release.download()
    assert not list(tmp_path.rglob("data.csv*"))
    assert release.download().read_bytes() == CONTENT


def test_login_page_instead_of_checksums_is_reported(release):
    release.requires_login = True
    with pytest.raises(mv.InputError, match="login page"):
        release.download()


def test_corrupt_cached_file_is_downloaded_again(release):
    release.download().write_bytes(b"damaged")
    assert release.download().read_bytes() == CONTENT


def test_offline_error_names_the_urls_and_the_cache_directory(release, tmp_path):
    release.server.shutdown()
    release.server.server_close()
    with pytest.raises(mv.InputError) as error:
        release.download()
    assert f"{release.url}a/data.csv" in str(error.value)
    assert str(tmp_path / "datasets/set") in str(error.value)
    (tmp_path / "datasets/set/a/data.csv").parent.mkdir(exist_ok=True)
    (tmp_path / "datasets/set/a/data.csv").write_bytes(CONTENT)
    assert release.download().read_bytes() == CONTENT


def read_csv_files(directory):
    return {
        path.relative_to(directory).as_posix(): path.read_bytes()
        for path in directory.rglob("*.csv")
    }


def test_radevalx_runs_from_a_download(release, stand_in):
    release.files = read_csv_files(stand_in("radevalx"))
    report = mv.studies.radevalx(url=release.url, resamples=50)
    assert report.tables["correlation"]["n"][0] == 40
    assert release.url not in str(report.provenance)


def test_only_the_requested_split_is_downloaded(release, stand_in):
    release.files = read_csv_files(stand_in("rexerr")) | {
        reader.REPORT_FILE.format("train"): CONTENT
    }
    assert len(reader.read_rexerr(None, "test", release.url).reports) == 90
    assert not [name for name, _ in release.requests if "train" in name]
