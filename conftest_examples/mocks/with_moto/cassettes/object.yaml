# Invented calls, in the layout of VCR.py.
interactions:
- request:
    body: green
    headers:
      Authorization:
      - AWS4-HMAC-SHA256 Credential=EXAMPLE/20260302/us-east-1/s3/aws4_request, SignedHeaders=host;x-amz-date, Signature=0000000000000000000000000000000000000000000000000000000000000000
      Content-Type:
      - text/plain
      X-Amz-Date:
      - 20260302T100000Z
    method: PUT
    uri: https://notes.s3.amazonaws.com/tea.txt
  response:
    body:
      string: ''
    headers:
      Date:
      - Mon, 02 Mar 2026 10:00:00 GMT
      ETag:
      - '"9f27410725ab8cc8854a2769c7a516b8"'
    status:
      code: 200
      message: OK
- request:
    body: null
    headers:
      Authorization:
      - AWS4-HMAC-SHA256 Credential=EXAMPLE/20260302/us-east-1/s3/aws4_request, SignedHeaders=host;x-amz-date, Signature=0000000000000000000000000000000000000000000000000000000000000000
      X-Amz-Date:
      - 20260302T100000Z
    method: HEAD
    uri: https://notes.s3.amazonaws.com/tea.txt
  response:
    body:
      string: ''
    headers:
      Content-Type:
      - text/plain
      Date:
      - Mon, 02 Mar 2026 10:00:00 GMT
      ETag:
      - '"9f27410725ab8cc8854a2769c7a516b8"'
    status:
      code: 200
      message: OK
- request:
    body: null
    headers:
      Authorization:
      - AWS4-HMAC-SHA256 Credential=EXAMPLE/20260302/us-east-1/s3/aws4_request, SignedHeaders=host;x-amz-date, Signature=0000000000000000000000000000000000000000000000000000000000000000
      X-Amz-Date:
      - 20260302T100000Z
    method: GET
    uri: https://notes.s3.amazonaws.com/tea.txt
  response:
    body:
      string: green
    headers:
      Content-Type:
      - text/plain
      Date:
      - Mon, 02 Mar 2026 10:00:00 GMT
      ETag:
      - '"9f27410725ab8cc8854a2769c7a516b8"'
    status:
      code: 200
      message: OK
- request:
    body: null
    headers:
      Authorization:
      - AWS4-HMAC-SHA256 Credential=EXAMPLE/20260302/us-east-1/s3/aws4_request, SignedHeaders=host;x-amz-date, Signature=0000000000000000000000000000000000000000000000000000000000000000
      X-Amz-Date:
      - 20260302T100000Z
    method: DELETE
    uri: https://notes.s3.amazonaws.com/tea.txt
  response:
    body:
      string: ''
    headers:
      Date:
      - Mon, 02 Mar 2026 10:00:00 GMT
    status:
      code: 204
      message: No Content
version: 1
