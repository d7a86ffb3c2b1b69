"""A real S3 server of one's own: SeaweedFS, on free ports of this machine."""

import json
import shutil
import tempfile
from pathlib import Path
from uuid import uuid4

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from tests.support.commands import Process, free_port
from tests.support.programs import find

_KEY, _SECRET = "thali", "only-for-this-test"
LIMITED = "limited"  # a key, and the one folder that it may use


class S3:
    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="thali-s3-"))
        self.port = free_port()
        credentials = [{"accessKey": _KEY, "secretKey": _SECRET}]
        identity = {"name": "thali", "credentials": credentials, "actions": ["Admin"]}
        limited = {
            "name": LIMITED,
            "credentials": [{"accessKey": LIMITED, "secretKey": _SECRET}],
            "actions": [f"{action}:photos/{LIMITED}/*" for action in ("Read", "Write", "List")],
        }
        (self.folder / "s3.json").write_text(json.dumps({"identities": [identity, limited]}))
        options = {
            "dir": self.folder,
            "ip": "127.0.0.1",
            "master.telemetry": "false",
            "master.volumeSizeLimitMB": 64,
            "volume.max": 100,
            "s3": "true",
            "s3.config": self.folder / "s3.json",
            "s3.port": self.port,
            "s3.port.iceberg": 0,
            **{f"{part}.port": free_port() for part in ("master", "volume", "filer")},
            **{f"{part}.port.grpc": free_port() for part in ("master", "volume", "filer", "s3")},
            **{f"{part}.localSocket": self.folder / f"{part}.sock" for part in ("filer", "s3")},
        }
        command = [find("weed"), "server", *(f"-{name}={v}" for name, v in options.items())]
        self.process = Process(command, self.folder / "log", cwd=self.folder)
        self.client = boto3.client(
            "s3",
            endpoint_url=self.env["AWS_ENDPOINT_URL"],
            aws_access_key_id=_KEY,
            aws_secret_access_key=_SECRET,
            region_name="us-east-1",
            config=Config(retries={"total_max_attempts": 1}),
        )
        return self

    def __exit__(self, *_):
        self.process.kill()
        shutil.rmtree(self.folder)

    @property
    def env(self):
        return {
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{self.port}",
            "AWS_ACCESS_KEY_ID": _KEY,
            "AWS_SECRET_ACCESS_KEY": _SECRET,
        }

    def new_store(self):
        """A value for THALI_PHOTO_STORE. The first call waits for the server."""
        self.process.wait_until(self._takes_files, 120)
        return f"s3://photos/{uuid4().hex}"

    def names(self, store):
        listing = self.client.list_objects_v2(Bucket="photos", Prefix=store.rpartition("/")[2])
        return [each["Key"] for each in listing.get("Contents", [])]

    def _takes_files(self):
        try:
            if not self.client.list_buckets()["Buckets"]:
                self.client.create_bucket(Bucket="photos")
            self.client.put_object(Bucket="photos", Key="ready", Body=b"ready")
        except (BotoCoreError, ClientError):
            return False
        return True
