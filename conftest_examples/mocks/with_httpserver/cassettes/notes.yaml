# Invented calls, in the layout of VCR.py.
interactions:
- request:
    body: null
    headers: {}
    method: GET
    uri: https://notes.test/api/motto
  response:
    body:
      string: '{"text":"Upward"}'
    headers:
      Content-Type:
      - application/json
      Date:
      - Mon, 02 Mar 2026 10:00:00 GMT
    status:
      code: 200
      message: OK
- request:
    body: '{"text": "tea"}'
    headers:
      Content-Type:
      - application/json
    method: POST
    uri: https://notes.test/api/notes
  response:
    body:
      string: '{"id":2,"text":"tea"}'
    headers:
      Content-Type:
      - application/json
      Date:
      - Mon, 02 Mar 2026 10:00:00 GMT
    status:
      code: 201
      message: Created
- request:
    body: null
    headers: {}
    method: GET
    uri: https://notes.test/api/notes/2
  response:
    body:
      string: '{"id":2,"text":"tea"}'
    headers:
      Content-Type:
      - application/json
      Date:
      - Mon, 02 Mar 2026 10:00:00 GMT
    status:
      code: 200
      message: OK
version: 1
