"""A folder of an S3 bucket. Endpoint, region and credentials come from the usual AWS settings."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import urlsplit

from thali.domain.errors import SetupError, Unavailable

try:
    import boto3
    import botocore.session
    from botocore.config import Config
    from botocore.exceptions import BotoCoreError, ClientError
except ModuleNotFoundError as error:
    raise SetupError(
        "an s3:// photo store needs the 's3' extra: run pip install '.[s3]' in thali's folder"
    ) from error


class Bucket:
    """Each call raises `Unavailable` if the bucket cannot be used."""

    def __init__(self, address: str) -> None:
        url = urlsplit(address)
        if not url.netloc or url.query or set(url.netloc) & set("@:"):
            raise SetupError(
                "THALI_PHOTO_STORE must be s3://BUCKET or s3://BUCKET/FOLDER; the server goes in "
                "AWS_ENDPOINT_URL, and the key in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"
            )
        self._bucket, self._folder = url.netloc, url.path.strip("/")
        config = Config(
            connect_timeout=3,
            read_timeout=5,
            retries={"mode": "standard", "total_max_attempts": 2},
            # Many S3-compatible servers know nothing of the newer checksums.
            request_checksum_calculation="when_required",
            response_checksum_validation="when_required",
        )
        try:
            session = botocore.session.get_session()
            # Without a key, boto3 would ask EC2's metadata address, which nobody configured.
            if os.environ.get("AWS_EC2_METADATA_DISABLED", "").lower() != "false":
                session.get_component("credential_provider").remove("iam-role")
            self._client = boto3.Session(botocore_session=session).client("s3", config=config)
        except (BotoCoreError, ValueError) as error:
            raise SetupError(f"the photo store's AWS settings are wrong: {error}") from error

    def check(self) -> None:
        # Not HeadBucket, which is refused to a key that is limited to the folder.
        with _outages():
            self._has_any(f"{self._folder}/".lstrip("/"))

    def put(self, key: int, digest: str, data: bytes) -> None:
        with _outages():
            self._client.put_object(Bucket=self._bucket, Key=self._name(key, digest), Body=data)

    def get(self, key: int, digest: str) -> bytes | None:
        name = self._name(key, digest)
        with _outages():
            try:
                found = self._client.get_object(Bucket=self._bucket, Key=name)
            except ClientError as error:
                # A key that may not list the whole bucket can be told "denied" for "missing".
                code = error.response.get("Error", {}).get("Code")
                if code == "NoSuchKey" or (code == "AccessDenied" and not self._has_any(name)):
                    return None
                raise
            return found["Body"].read()

    def delete(self, key: int, digest: str) -> None:
        with _outages():
            self._client.delete_object(Bucket=self._bucket, Key=self._name(key, digest))

    def _has_any(self, prefix: str) -> bool:
        listing = self._client.list_objects_v2(Bucket=self._bucket, Prefix=prefix, MaxKeys=1)
        return bool(listing.get("Contents"))

    def _name(self, key: int, digest: str) -> str:
        return f"{self._folder}/{key}-{digest}".lstrip("/")


@contextmanager
def _outages() -> Iterator[None]:
    try:
        yield
    except (BotoCoreError, ClientError) as error:
        raise Unavailable(f"the photo store is unavailable: {error}") from error
