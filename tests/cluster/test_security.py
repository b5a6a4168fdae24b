"""A Kafka and a Valkey of this module's own, which insist on TLS, client certificates and passwords."""

import subprocess
import time

import pytest

from broadsheet.client import click
from broadsheet.errors import BroadsheetError
from deploy.local import cluster
from tests.harness import Nodes, free_port, require_cluster

PASSWORD = "s3cret-words"


def certify(folder, name):
    command = (
        "openssl req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    )
    files = ["-keyout", folder / f"{name}.key", "-out", folder / f"{name}.pem"]
    subprocess.run([*command.split(), *files], check=True, capture_output=True)
    return str(folder / f"{name}.pem"), str(folder / f"{name}.key")


@pytest.fixture(scope="module")
def secured(tmp_path_factory):
    require_cluster()
    folder = tmp_path_factory.mktemp("secured")
    certificate, key = certify(folder, "server")
    (folder / "both.pem").write_text(
        (folder / "server.key").read_text() + (folder / "server.pem").read_text()
    )
    inner, controller, outer, valkey_port = (free_port() for _ in range(4))
    login = f'org.apache.kafka.common.security.plain.PlainLoginModule required user_news="{PASSWORD}";'
    broker = cluster.kafka(
        folder / "kafka",
        inner,
        controller,
        listeners=f"CLIENTS://127.0.0.1:{inner},CONTROLLER://127.0.0.1:{controller},SAFE://127.0.0.1:{outer}",
        listener_security_protocol_map="CLIENTS:PLAINTEXT,CONTROLLER:PLAINTEXT,SAFE:SASL_SSL",
        sasl_enabled_mechanisms="PLAIN",
        listener_name_safe_plain_sasl_jaas_config=login,
        listener_name_safe_ssl_client_auth="required",
        ssl_keystore_type="PEM",
        ssl_keystore_location=str(folder / "both.pem"),
        ssl_truststore_type="PEM",
        ssl_truststore_location=certificate,
    )
    tls = f"--port 0 --tls-port {valkey_port} --requirepass {PASSWORD}".split()
    files = ["--tls-cert-file", certificate, "--tls-key-file", key, "--tls-ca-cert-file", certificate]
    store = cluster.valkey(folder / "valkey", valkey_port, *tls, *files)
    try:
        broker.start()
        store.start()
        yield {
            "kafka": f"127.0.0.1:{outer}",
            "kafka_tls": True,
            "kafka_ca_file": certificate,
            "kafka_cert_file": certificate,
            "kafka_key_file": key,
            "kafka_username": "news",
            "kafka_password": PASSWORD,
            "kafka_sasl_mechanism": "PLAIN",
            "valkey": f"valkeys://127.0.0.1:{valkey_port}?ssl_ca_certs={certificate}&ssl_certfile={certificate}&ssl_keyfile={key}",
            "valkey_password": PASSWORD,
        }
    finally:
        broker.stop(kill=True)
        store.stop(kill=True)


def test_a_click_goes_through_both_over_tls(bundle, secured):
    with Nodes(bundle=bundle, **secured) as nodes:
        nodes.clock.now = time.time()
        client = nodes.start().stocked(nodes.clock.now)
        client.record_events([click("ann", "film-0")])
        assert client.get_user("ann").click_ids == ["film-0"]


@pytest.mark.parametrize("fault", ["kafka_password", "valkey_password", "kafka_ca_file", "valkey"])
def test_a_wrong_password_or_an_unknown_authority_is_refused_without_showing_a_secret(
    bundle, secured, fault, tmp_path
):
    stranger, _ = certify(tmp_path, "stranger")
    wrong = {
        "kafka_ca_file": stranger,
        "valkey": secured["valkey"].replace(
            f"ssl_ca_certs={secured['kafka_ca_file']}", f"ssl_ca_certs={stranger}"
        ),
    }.get(fault, f"not-{PASSWORD}")
    with Nodes(bundle=bundle, **secured | {fault: wrong}) as nodes, pytest.raises(BroadsheetError) as refusal:
        nodes.start()
    assert str(refusal.value).lower().startswith(fault.partition("_")[0])
    assert PASSWORD not in str(refusal.value)
