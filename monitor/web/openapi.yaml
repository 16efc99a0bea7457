openapi: 3.1.0
info:
  title: domdrift
  version: "1"
  description: Reading and writing both need the token. Times are UTC.
security: [{token: []}]
paths:
  /openapi.json:
    get:
      summary: This document.
      responses:
        "200": {description: The document., content: {application/json: {schema: {type: object}}}}
  /status:
    get:
      summary: How the monitor itself stands.
      responses:
        "200":
          description: Its standing.
          content: {application/json: {schema: {$ref: "#/components/schemas/Status"}}}
        default: &error {$ref: "#/components/responses/Error"}
  /pages:
    get:
      summary: The pages, in the order of their names.
      parameters:
        - {name: q, in: query, description: Part of the name or URL., schema: &text {type: string}}
        - {name: verdict, in: query, schema: {enum: [first, unchanged, content, minor, major, outage, unchecked]}}
        - {name: health, in: query, schema: &health {enum: [broken, failing, changed, ok]}}
        - {name: tag, in: query, schema: *text}
        - {name: state, in: query, description: By default any but removed., schema: &state {enum: [active, paused, removed]}}
        - &offset {name: offset, in: query, schema: {type: integer, minimum: 0, default: 0}}
        - &limit {name: limit, in: query, schema: {type: integer, minimum: 0, maximum: 1000, default: 100}}
      responses:
        "200":
          description: Those in the range, and how many match in all.
          content:
            application/json:
              schema:
                type: object
                properties:
                  pages: {type: array, items: {$ref: "#/components/schemas/ListedPage"}}
                  total: &whole {type: integer}
        default: *error
    post:
      summary: Watch a page. It needs a url, and is fetched from public addresses only.
      requestBody: &settings
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/PageSettings"}}}
      responses:
        "201": &page {$ref: "#/components/responses/Page"}
        "200": *page
        default: *error
  /pages/{page_id}:
    parameters: [&page_id {name: page_id, in: path, required: true, schema: *whole}]
    get:
      summary: A page and its settings.
      responses: &page_or_error {"200": *page, default: *error}
    patch:
      summary: Change the given settings; null is the default. A new URL is fetched from public addresses only.
      requestBody: *settings
      responses: *page_or_error
  /pages/{page_id}/{action}:
    parameters: [*page_id, {name: action, in: path, required: true, schema: {enum: [pause, resume, remove]}}]
    post: {summary: "Pause, resume or remove a page. Its history stays.", responses: *page_or_error}
  /pages/{page_id}/check:
    parameters: [*page_id]
    post:
      summary: Fetch and analyse the page now.
      parameters: [{name: Prefer, in: header, description: Do not wait for the check., schema: {enum: [respond-async]}}]
      responses:
        "202":
          description: The check is queued. It is also the answer while 48 other requests wait for checks.
          content: {application/json: {schema: {type: object, properties: {page_id: *whole, asked_at: *text}}}}
        "200": &capture
          description: The capture.
          content: {application/json: {schema: {$ref: "#/components/schemas/Capture"}}}
        default: *error
  /pages/{page_id}/series:
    parameters: [*page_id]
    get:
      summary: A row for each capture, oldest first, with the columns of `domdrift series`.
      parameters: [{name: since, in: query, schema: *text}, {name: until, in: query, schema: *text}, *offset, *limit]
      responses:
        "200":
          description: The rows in the range, and how many there are in all.
          content:
            application/json:
              schema:
                type: object
                properties:
                  series: {type: array, items: {$ref: "#/components/schemas/SeriesRow"}}
                  total: *whole
        default: *error
  /pages/{page_id}/fields:
    parameters: [*page_id]
    get:
      summary: How the fields of the page's wrappers stand, with their repairs.
      responses: &fields_or_error
        "200":
          description: The fields.
          content:
            application/json:
              schema: {type: object, properties: {fields: {type: array, items: {$ref: "#/components/schemas/Field"}}}}
        default: *error
  /pages/{page_id}/repairs:
    parameters: [*page_id]
    post:
      summary: Write a broken field's repair into its wrapper's file.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [wrapper, field]
              properties:
                wrapper: *text
                field: *text
                selector:
                  type: string
                  description: >-
                    The one that was shown. That is written, or nothing. Without it, the page's own offer is written.
                    If the page has none, the field's present values become the normal on this page.
                nested: &nested
                  type: object
                  additionalProperties: *text
                  description: The selectors that are written along with it, by field. If they differ, nothing is.
      responses: *fields_or_error
  /captures:
    post:
      summary: Push a capture. An unknown URL becomes a page that is never fetched.
      security: [{push_token: []}, {token: []}]
      parameters:
        - {name: url, in: query, required: true, description: The URL that was asked for., schema: *text}
        - {name: status, in: query, schema: {type: integer, minimum: 200, maximum: 599, default: 200}}
        - {name: final_url, in: query, description: The URL that answered after redirects., schema: *text}
        - {name: parent, in: query, description: The URL that led here. A new page is then a sample that expires., schema: *text}
        - {name: tag, in: query, description: For a new page., schema: {type: array, items: *text}}
        - {name: Prefer, in: header, description: Do not wait for the analysis., schema: {enum: [respond-async]}}
      requestBody: {description: The page's bytes with their Content-Type., content: {"*/*": {}}}
      responses:
        "201":
          description: The capture is stored.
          content: {application/json: {schema: {type: object, properties: {id: *whole, page_id: *whole}}}}
        default: *error
  /captures/{capture_id}:
    parameters: [&capture_id {name: capture_id, in: path, required: true, schema: *whole}]
    get: {summary: A capture., responses: {"200": *capture, default: *error}}
  /captures/{capture_id}/body:
    parameters: [*capture_id]
    get:
      summary: Its exact bytes.
      responses: {"200": {description: The body., content: {application/octet-stream: {}}}, default: *error}
  /captures/{capture_id}/matches:
    parameters: [*capture_id]
    get:
      summary: Try a selector on it.
      parameters:
        - {name: selector, in: query, required: true, schema: *text}
        - {name: engine, in: query, schema: &engine {enum: [parsel, html5]}}
      responses:
        "200":
          description: How many elements match, and the first 100.
          content:
            application/json:
              schema:
                type: object
                properties:
                  count: *whole
                  matches: {type: array, items: {type: object, properties: {path: *text, value: *text}}}
        default: *error
  /captures/{capture_id}/change/{old_id}:
    parameters: [*capture_id, {name: old_id, in: path, required: true, schema: *whole}]
    get:
      summary: Compare it with an older capture, as `domdrift diff` does.
      responses:
        "200":
          description: The comparison.
          content: {application/json: {schema: {$ref: "#/components/schemas/Comparison"}}}
        default: *error
  /incidents:
    get:
      summary: The incidents, the most urgent first.
      parameters:
        - {name: state, in: query, schema: {enum: [unresolved, all, pending, open, acknowledged, resolved, dismissed], default: unresolved}}
        - {name: page, in: query, description: A page's id., schema: *whole}
        - *offset
        - *limit
      responses:
        "200":
          description: Those in the range, and how many match in all.
          content:
            application/json:
              schema:
                type: object
                properties:
                  incidents: {type: array, items: {$ref: "#/components/schemas/ListedIncident"}}
                  total: *whole
        default: *error
  /incidents/{incident_id}:
    parameters: [&incident_id {name: incident_id, in: path, required: true, schema: *whole}]
    get:
      summary: An incident, with its evidence and alerts.
      responses: &incident_or_error
        "200":
          description: The incident.
          content: {application/json: {schema: {$ref: "#/components/schemas/Incident"}}}
        default: *error
  /incidents/{incident_id}/{action}:
    parameters:
      - *incident_id
      - {name: action, in: path, required: true, schema: &action {enum: [acknowledge, accept, false-alarm, resolve, note]}}
    post:
      summary: Take one of the incident's `actions`, or only add a note.
      requestBody: {content: {application/json: {schema: {type: object, properties: {note: *text}}}}}
      responses: *incident_or_error
  /search:
    get:
      summary: Search the pages' latest text, as `domdrift search` does.
      parameters: [{name: q, in: query, required: true, schema: *text}, *offset, *limit]
      responses:
        "200":
          description: The best first.
          content:
            application/json:
              schema:
                type: object
                properties:
                  hits:
                    type: array
                    items: {type: object, properties: {page_id: *whole, name: *text, score: {type: number}, snippet: *text}}
        default: *error
  /wrappers:
    get:
      summary: The wrappers, each with its status.
      responses:
        "200":
          description: What `wrapper list` prints.
          content:
            application/json:
              schema:
                type: object
                properties:
                  wrappers:
                    type: array
                    items:
                      type: object
                      properties:
                        name: *text
                        kind: {enum: [scrapy, call, command, selectors]}
                        status: {enum: [ok, broken, down, unwatched]}
                        why: {type: [string, "null"], description: "Unless it is ok: the cause, and the cure."}
                        items: {type: integer, description: In its latest run.}
                        checked_at: {type: [string, "null"], format: date-time}
                        owner: {type: [string, "null"]}
                        pages: *whole
                        fields: *whole
                        broken: {type: array, items: *text, description: Its broken fields.}
                        file: *text
                        fault: {type: [string, "null"], description: Why it is not run as its file says.}
        default: *error
  /reports:
    get:
      summary: The reports in the home, the newest first.
      responses:
        "200":
          description: Their names and sizes.
          content:
            application/json:
              schema:
                type: object
                properties: {reports: {type: array, items: {type: object, properties: {name: *text, bytes: *whole}}}}
        default: *error
  /reports/{name}.pdf:
    parameters: [{name: name, in: path, required: true, schema: *text}]
    get:
      summary: A report.
      responses: {"200": {description: The PDF., content: {application/pdf: {}}}, default: *error}
components:
  securitySchemes:
    token: {type: http, scheme: bearer}
    push_token: {type: http, scheme: bearer, description: It is in the home's push-token file.}
  responses:
    Error:
      description: 400 for bad input, 401 without the token, 404, 413 for a large body, 422 past a limit of the analysis, 503 if the store fails.
      content: {application/json: {schema: {type: object, properties: {error: *text}}}}
    Page:
      description: The page.
      content: {application/json: {schema: {$ref: "#/components/schemas/Page"}}}
  schemas:
    Status:
      type: object
      properties:
        daemon_running: {type: boolean}
        last_round: &maybe_time {type: [string, "null"], format: date-time}
        overdue_pages: *whole
        undelivered_alerts: *whole
        failing_alerts: *whole
        trouble: &maybe_text {type: [string, "null"]}
    PageSettings:
      type: object
      additionalProperties: false
      properties: &page_settings
        url: *text
        name: *text
        site: *maybe_text
        tags: &texts {type: array, items: *text}
        rank: &maybe_whole {type: [integer, "null"]}
        schedule: *maybe_text
        region: *maybe_text
        ignore: *texts
        sensitivity: {enum: [low, normal, high, null]}
        read_as: {enum: [html, json, xml, null]}
        owner: *maybe_text
        stale_after: *maybe_text
    ListedPage:
      type: object
      properties: &listed_page
        id: *whole
        name: *text
        url: *text
        site: *text
        tags: *texts
        rank: *maybe_whole
        state: *state
        health: *health
        verdict: &verdict {enum: [first, unchanged, content, minor, major, outage, null]}
        reason: *maybe_text
        checked_at: *maybe_time
    Page:
      type: object
      properties: {<<: [*listed_page, *page_settings]}
    Capture:
      type: object
      properties:
        id: *whole
        page_id: *whole
        captured_at: &time {type: string, format: date-time}
        source: {enum: [fetched, pushed, imported]}
        transport: *text
        status: *maybe_whole
        content_type: *maybe_text
        error: *maybe_text
        verdict: *verdict
        reason: *maybe_text
        has_body: {type: boolean}
        previous_id: {type: [integer, "null"], description: The last good capture before it.}
    SeriesRow:
      type: object
      properties: {capture_id: *whole, captured_at: *time, verdict: *verdict, reason: *maybe_text, severity: *maybe_whole}
      additionalProperties: {type: [number, "null"], description: A measure.}
    Comparison:
      type: object
      properties:
        verdict: *verdict
        severity: *whole
        reason: *text
        details: *texts
        old_nodes: *whole
        new_nodes: *whole
        edits:
          type: array
          items: {type: object, properties: {kind: *text, path: *text, description: *text, count: *whole, nodes: *whole}}
      additionalProperties: {type: number, description: A strategy's measure.}
    Field:
      type: object
      properties:
        wrapper: *text
        field: *text
        selector: *text
        engine: *engine
        status: {enum: [ok, absent, broken, unchecked]}
        count: *whole
        values: *texts
        problem: *maybe_text
        checked_id: *maybe_whole
        worked_id: *maybe_whole
        offer:
          type: [object, "null"]
          description: What accepting the repair would write, and what that would do to the wrapper's pages.
          properties:
            selector: *text
            nested: *nested
            mends: *texts
            leaves_broken: *texts
            breaks: *texts
        repair:
          type: [object, "null"]
          properties:
            status: {enum: [ok, repaired, gone, unsure]}
            reason: *text
            selector: *maybe_text
            old_values: *texts
            new_values: *texts
            candidates: *texts
            passed: *texts
            failed: *texts
            confidence: {type: [number, "null"]}
            reasons: *texts
            old_label: *text
            new_label: *text
    ListedIncident:
      type: object
      properties: &listed_incident
        id: *whole
        state: {enum: [pending, open, acknowledged, resolved, dismissed]}
        kind: *text
        page: *text
        page_id: *maybe_whole
        url: *text
        subject: *text
        severity: *whole
        reason: *text
        noticed_at: *time
        opened_at: *maybe_time
        closed_at: *maybe_time
        note: *text
        ending: {enum: [recovered, passed, superseded, removed, accepted, false-alarm, resolved, null]}
    Incident:
      anyOf:
      - type: object
        properties: &incident
          <<: *listed_incident
          confirm_at: *maybe_time
          details: *texts
          capture_id: *maybe_whole
          baseline_id: *maybe_whole
          command: *maybe_text
          history: {type: array, items: {type: object, properties: {at: *time, action: *text, note: *text}}}
          alerts: *texts
          actions: {type: array, items: *action}
      - type: object
        description: That of a broken wrapper.
        properties:
          <<: *incident
          blame: {enum: [site, source, unknown]}
          fields: *texts
          error: *maybe_text
          place: *maybe_text
          source_line: *maybe_text
          places: {type: array, items: {type: object, properties: {place: *text, source_line: *text, field: *maybe_text}}}
          items_before: &items {type: array}
          items_after: *items
          items_patched: *items
          patch: *maybe_text
          patch_id: *maybe_text
          confidence: {type: [number, "null"]}
          works_on_old_page: {type: [boolean, "null"]}
