# Invented calls, in the layout of VCR.py.
interactions:
- request:
    body: '{"QueueName":"orders"}'
    headers:
      Authorization:
      - AWS4-HMAC-SHA256 Credential=EXAMPLE/20260302/eu-west-1/sqs/aws4_request, SignedHeaders=host;x-amz-date,
        Signature=0000000000000000000000000000000000000000000000000000000000000000
      Content-Type:
      - application/x-amz-json-1.0
      X-Amz-Date:
      - 20260302T100000Z
      X-Amz-Target:
      - AmazonSQS.CreateQueue
    method: POST
    uri: https://sqs.eu-west-1.amazonaws.com/
  response:
    body:
      string: '{"QueueUrl":"https://sqs.eu-west-1.amazonaws.com/123456789012/orders"}'
    headers:
      Content-Type:
      - application/x-amz-json-1.0
      Date:
      - Mon, 02 Mar 2026 10:00:00 GMT
    status:
      code: 200
      message: OK
- request:
    body: '{}'
    headers:
      Authorization:
      - AWS4-HMAC-SHA256 Credential=EXAMPLE/20260302/eu-west-1/sqs/aws4_request, SignedHeaders=host;x-amz-date,
        Signature=0000000000000000000000000000000000000000000000000000000000000000
      Content-Type:
      - application/x-amz-json-1.0
      X-Amz-Date:
      - 20260302T100000Z
      X-Amz-Target:
      - AmazonSQS.ListQueues
    method: POST
    uri: https://sqs.eu-west-1.amazonaws.com/
  response:
    body:
      string: '{"QueueUrls":["https://sqs.eu-west-1.amazonaws.com/123456789012/orders"]}'
    headers:
      Content-Type:
      - application/x-amz-json-1.0
      Date:
      - Mon, 02 Mar 2026 10:00:00 GMT
    status:
      code: 200
      message: OK
version: 1
