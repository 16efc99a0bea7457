<?xml version="1.0" encoding="utf-8"?>
<feed xmlns="http://www.w3.org/2005/Atom">
  <title>domdrift incidents</title>
  <id>{{ feed_id }}</id>
  <link rel="self" href="{{ base }}/feed.atom"/>
  <link href="{{ base }}/incidents"/>
  <author><name>domdrift</name></author>
  <updated>{{ updated | format_time }}</updated>
  {% for incident in incidents %}
  <entry>
    <title>{{ incident | name_of | one_line }}: {{ incident | headline }}</title>
    <id>{{ entry_id(incident) }}</id>
    <link href="{{ base }}/incidents/{{ incident.id }}"/>
    <published>{{ incident.opened_at | format_time }}</published>
    <updated>{{ (incident.closed_at or incident.opened_at) | format_time }}</updated>
    <category term="{{ incident.kind }}"/>
    <category term="{{ incident.state }}"/>
    <summary type="text">{{ ((incident.evidence.reason,) + incident.evidence.details) | map("one_line") | join("\n") }}</summary>
  </entry>
  {% endfor %}
</feed>
