import boto3
import pytest
from moto import mock_aws


@pytest.fixture
def environment():
    with mock_aws() as mock:
        boto3.client("s3", region_name="us-east-1").create_bucket(Bucket="notes")  # it was there before the recording
        yield mock
