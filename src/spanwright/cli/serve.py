"""The `serve` command."""

from typing import Annotated

from typer import Option, Typer

from spanwright.cli import correct as fix
from spanwright.cli import options as opt

app = Typer()


@app.command()
def serve(
    model: opt.Models = None,
    layer: opt.Layers = None,
    port: Annotated[
        int, Option(metavar="N", min=0, max=65535, help="0 takes any free port.")
    ] = 8000,
    host: Annotated[
        str, Option(metavar="ADDRESS", help="0.0.0.0 lets other machines in, with no password.")
    ] = "127.0.0.1",
    allow_host: Annotated[
        list[str] | None, Option(metavar="NAME", help="Also answer to this host name. May repeat.")
    ] = None,
    hypothesis: opt.Hypothesis = None,
    multilabel: opt.Multilabel = False,
    functions: opt.FunctionsFile = None,
    correct: fix.Source = None,
    task: fix.Task = None,
    labels: fix.Labels = None,
    output: fix.Answers = None,
    seed_data: fix.Seeds = None,
    dev: fix.Dev = None,
    label: opt.Label = None,
    text_column: opt.TextColumn = None,
    format: opt.From = None,
    encoding: opt.Encoding = None,
    offsets: opt.Offsets = None,
) -> None:
    """Open a workbench for the browser, and an HTTP API."""
    from ipaddress import ip_address

    from spanwright.cli.terminal import say
    from spanwright.web import server
    from spanwright.web.app import create_app

    with server.listen(host, port) as listener:
        offered, zero_shot = (labels, None) if correct else (None, labels)
        loaded = opt.load_models(model, functions, layer, zero_shot, hypothesis, multilabel)
        site = create_app(loaded, hosts=[host, *(allow_host or ())])
        if not ip_address(listener.getsockname()[0]).is_loopback:
            say("warning", "anyone who can reach this machine can use the server.")
        with fix.correcting(
            site, loaded if model else None, correct, task=task, labels=offered, output=output,
            seed_data=seed_data, dev=dev, label=label, text_column=text_column, format=format,
            encoding=encoding, offsets=offsets,
        ) as page:  # fmt: skip
            print(f"Serving at {server.url_of(listener)}{page} (Ctrl+C stops)", flush=True)
            server.server_of(site).run([listener])
