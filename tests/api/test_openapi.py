"""The OpenAPI document: its examples run, and nothing that it leads a client to send yields a 500."""

import re
import subprocess
import sys


def run_examples(service, *, but):
    """Each call's examples in the page's order. Returns how many ran."""
    count = 0
    for path, operations in service.get("/openapi.json")["paths"].items():
        for method, operation in operations.items():
            if operation["operationId"] == but:
                continue
            in_path = [
                parameter for parameter in operation.get("parameters", []) if parameter["in"] == "path"
            ]
            url = path.format(**{p["name"]: p["examples"]["example"]["value"] for p in in_path})
            schemas = {p["name"]: p["schema"] for p in operation.get("parameters", []) if p["in"] == "query"}
            prefilled = {name: schema["default"] for name, schema in schemas.items() if "default" in schema}
            prefilled |= {
                p["name"]: p["examples"]["example"]["value"]
                for p in operation.get("parameters", [])
                if p["in"] == "query" and "examples" in p
            }
            content = operation.get("requestBody", {}).get("content", {})
            examples = content.get("application/json", {}).get("examples", {})
            requests = [{"json": example["value"]} for example in examples.values()]
            if csv := content.get("text/csv"):
                requests.append({"content": csv["example"], "headers": {"Content-Type": "text/csv"}})
            for request in requests if content else [{}]:
                reply = service.http.request(method, url, params=prefilled, **request)
                assert reply.is_success and str(reply.status_code) in operation["responses"], (
                    url,
                    reply.text,
                )
                count += 1
    return count


def test_the_examples_run_and_generated_requests_never_yield_a_500(start_service, tmp_path):
    own_service = start_service()
    assert run_examples(own_service, but="delete_ensemble") > 30
    # Generated names would all be 404s. The ensemble "mail" is one that the examples made.
    (tmp_path / "schemathesis.toml").write_text('[parameters]\n"path.name" = "mail"\n')
    checks = "not_a_server_error,content_type_conformance,response_schema_conformance"
    fuzzing = subprocess.run(
        [
            *(sys.executable, "-m", "schemathesis.cli", "run", f"{own_service.url}/openapi.json"),
            *("--seed=1", f"--checks={checks}", "--phases=examples,fuzzing", "--max-examples=20"),
            *(
                "--exclude-operation-id=delete_ensemble",
                "--suppress-health-check=all",
                "--request-timeout=120",
            ),
        ],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert fuzzing.returncode == 0 and "passed" in fuzzing.stdout, fuzzing.stdout[-6000:] + fuzzing.stderr
    assert '"level": "error"' not in own_service.log


def test_the_page_loads_nothing_from_the_network(service):
    links = re.findall(r'(?:src|href)="([^"]+)"', service.http.get("/docs").text)
    assert len(links) == 3 and all(
        link.startswith("/") and service.http.get(link).is_success for link in links
    )
