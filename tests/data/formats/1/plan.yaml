plan_format: 1
steps:
  - name: note
    method: POST
    path: /api/notes
    json: {title: Tea}
    save: {note: /id}
  - path: /api/notes/{note}
    query: {lang: en}
