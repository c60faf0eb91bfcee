import json

import pytest

WHOLE, ERROR = (200, dict.fromkeys("abcdef", 1)), (404, {"error": "no such note"})


def cassette(status, body):
    """As VCR 1 wrote it under Ruby 1.9.1."""
    return f"""---
- !ruby/struct:VCR::HTTPInteraction
  :request: !ruby/struct:VCR::Request
    :method: :get
    :uri: http://notes.test:80/note
  :response: !ruby/struct:VCR::Response
    :status: !ruby/struct:VCR::ResponseStatus
      :code: {status}
    :headers:
      content-type:
      - application/json
    :body: '{json.dumps(body)}'
"""


@pytest.mark.parametrize(("live", "env"), [(WHOLE, ERROR), (ERROR, WHOLE)])
def test_an_error_is_not_buried_under_the_members_of_a_success(pytester, live, env):
    pytester.makefile(".yml", probe=cassette(*live), other=cassette(*env))
    result = pytester.runpytest("--probe=probe.yml", "--env-recording=other.yml")
    result.assert_outcomes(failed=1)
    result.stdout.fnmatch_lines(["GET /note: 8 differences*", '*"no such note"', "*succeeded are not listed"])
    result.stdout.no_fnmatch_line("  *-field at /f [[]*")
