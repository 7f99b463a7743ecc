"""A broker that requires TLS, a certificate or a password, and allows only what is granted."""

import shlex
import subprocess

import pytest
import trustme
from confluent_kafka import admin as kafka

from storywire import Publisher, Settings, StorywireError, subscribe
from storywire.streams.broker import HOST, free_port, local_broker
from storywire.streams.clients import connect
from storywire.streams.security import for_aiokafka, for_librdkafka
from tests.kafka import agents, events_after, flags, storywire, wait_until
from tests.news import SAMPLE

PASSWORD = "s3cret-horse"


def done(futures):
    for future in futures.values():
        future.result()


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    """The settings for each way in. The plain listener is the administrator's."""
    folder, authority = tmp_path_factory.mktemp("guarded"), trustme.CA()
    server, client = authority.issue_cert(HOST), authority.issue_cert("agent", common_name="agent")
    authority.cert_pem.write_to_path(ca := str(folder / "ca.pem"))
    server.private_key_and_cert_chain_pem.write_to_path(traditional := folder / "traditional.pem")
    key = subprocess.check_output(["openssl", "pkey", "-in", traditional])  # Java wants PKCS #8
    (folder / "server.pem").write_bytes(key + server.cert_chain_pems[0].bytes())
    client.cert_chain_pems[0].write_to_path(certificate := str(folder / "client.pem"))
    locking = ["openssl", "pkey", "-aes256", "-passout", f"pass:{PASSWORD}", "-out", folder / "key"]
    subprocess.run(locking, input=client.private_key_pem.bytes(), check=True)

    ports = {name: free_port() for name in ("PLAINTEXT", "CONTROLLER", "TLS", "MUTUAL", "LOGIN")}
    listeners = [f"{name}://{HOST}:{port}" for name, port in ports.items()]
    users = " ".join(
        f'user_{name}="{PASSWORD}"'
        for name in ("root", "least-agents", "least-publishers", "least-subscribers")
    )
    plain = f"org.apache.kafka.common.security.plain.PlainLoginModule required {users};"
    scram = "org.apache.kafka.common.security.scram.ScramLoginModule required;"
    properties = {
        "listeners": ",".join(listeners),
        "advertised.listeners": ",".join(listeners),
        "controller.quorum.voters": f"1@{HOST}:{ports['CONTROLLER']}",
        "listener.security.protocol.map": "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,TLS:SSL,"
        "MUTUAL:SSL,LOGIN:SASL_SSL",
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": folder / "server.pem",
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": ca,
        "ssl.principal.mapping.rules": "RULE:.*CN=agent.*/root/,DEFAULT",
        "listener.name.mutual.ssl.client.auth": "required",
        "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-512",
        "listener.name.login.plain.sasl.jaas.config": plain,
        "listener.name.login.scram-sha-512.sasl.jaas.config": scram,
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "super.users": "User:ANONYMOUS;User:root",
    }
    with local_broker(folder, ports["PLAINTEXT"], properties) as broker:
        admin = connect(Settings(broker=broker.address))[0]
        kind = kafka.ScramCredentialInfo(kafka.ScramMechanism.SCRAM_SHA_512, 4096)
        upsertion = kafka.UserScramCredentialUpsertion("root", kind, PASSWORD.encode())
        done(admin.alter_user_scram_credentials([upsertion]))
        base = Settings(tls_ca=ca, state=str(folder / "state"))
        login = base.replace(
            broker=f"{HOST}:{ports['LOGIN']}", sasl_username="root", sasl_password=PASSWORD
        )
        yield {
            "admin": Settings(broker=broker.address),
            "tls": base.replace(broker=f"{HOST}:{ports['TLS']}"),
            "mutual": base.replace(
                broker=f"{HOST}:{ports['MUTUAL']}",
                tls_certificate=certificate,
                tls_key=folder / "key",
                tls_key_password=PASSWORD,
            ),
            "plain": login,
            "scram": login.replace(sasl_mechanism="SCRAM-SHA-512"),
        }


@pytest.mark.parametrize("way", ["tls", "mutual", "plain", "scram"])
def test_both_clients_get_in_and_no_secret_reaches_the_log(guarded, way, tmp_path):
    settings, log = guarded[way].replace(prefix=way), tmp_path / "log"
    with log.open("w") as errors, agents(settings, stderr=errors):
        with Publisher(settings=settings) as publisher:
            publisher.publish(SAMPLE[0])
        assert (
            next(subscribe(settings=settings, types="article.assigned")).article_id
            == SAMPLE[0]["id"]
        )
    assert "storylines agent" in log.read_text()
    assert PASSWORD not in log.read_text() + repr(settings)


@pytest.mark.parametrize(
    ("way", "changes", "cause"),
    [
        ("plain", {"sasl_password": f"not-{PASSWORD}"}, "refused the login"),
        ("plain", {"sasl_password": ""}, "Set both"),
        ("tls", {"tls_ca": "", "tls": True}, "TLS handshake"),
        ("tls", {"tls_ca": ""}, "may need other tls"),
        ("mutual", {"tls_certificate": "", "tls_key": ""}, "(?i)tls"),
        ("mutual", {"tls_key_password": f"not-{PASSWORD}"}, "ssl.key.location"),
        ("mutual", {"tls_key": PASSWORD}, "tls_key must be the path"),
    ],
)
def test_wrong_credentials_name_the_cause_and_not_the_secret(guarded, way, changes, cause):
    with pytest.raises(StorywireError, match=cause) as raised:
        Publisher(settings=guarded[way].replace(connect_seconds=2, **changes))
    assert PASSWORD not in str(raised.value)


def test_a_password_is_sent_in_the_clear_only_on_request():
    settings = Settings(sasl_username="a", sasl_password="b")
    assert for_librdkafka(settings)["security.protocol"] == "SASL_SSL"
    assert for_aiokafka(settings)["ssl_context"].check_hostname
    assert for_aiokafka(settings.replace(tls=False))["security_protocol"] == "SASL_PLAINTEXT"


def carry_out(admin, command):
    """One of the printed commands, as Kafka's tools would run it."""
    tool, *words = [word for word in shlex.split(command) if word not in ("--add", "--create")]
    pairs = list(zip(words[::2], words[1::2], strict=True))
    given = dict(pairs)
    if tool == "kafka-topics.sh":
        config = dict(value.split("=") for flag, value in pairs if flag == "--config")
        topic = kafka.NewTopic(given["--topic"], int(given["--partitions"]), config=config)
        return done(admin.create_topics([topic]))
    flag = next(flag for flag in ("--topic", "--group", "--transactional-id") if flag in given)
    operations = {one.name.replace("_", ""): one for one in kafka.AclOperation}
    bindings = [
        kafka.AclBinding(
            flag[2:].replace("-", "_"),
            given[flag],
            given["--resource-pattern-type"],
            given["--allow-principal"],
            "*",
            operations[value.upper()],
            "allow",
        )
        for name, value in pairs
        if name == "--operation"
    ]
    return done(admin.create_acls(bindings))


def test_the_printed_topics_and_rights_are_enough_without_create(guarded):
    admin = connect(guarded["admin"])[0]
    done(admin.create_topics([kafka.NewTopic("company.news", 2)]))
    base = guarded["plain"].replace(prefix="least", input_topics=["company.news"])
    roles = {
        role: base.replace(sasl_username=f"least-{role}")
        for role in ("agents", "publishers", "subscribers")
    }
    with pytest.raises(StorywireError, match="setup --print"):
        Publisher(settings=roles["publishers"])

    asking = guarded["admin"].replace(prefix="least", input_topics=["company.news"])
    printed = storywire("setup", "--print", *flags(asking), check=True).stdout
    assert "--operation Create" not in printed
    for command in printed.splitlines():
        if command.startswith("kafka-"):
            carry_out(admin, command)
    wait_until(lambda: "least.events" in connect(roles["subscribers"])[1].topics)
    with agents(roles["agents"]):
        with Publisher(settings=roles["publishers"]) as publisher:
            publisher.publish(SAMPLE[0])
        events_after(asking, 1)
        for group in ("", "ours"):
            assert next(subscribe(settings=roles["subscribers"], group=group)).sequence == 1
        for command in ("status", "rejected"):
            storywire(command, *flags(roles["agents"]), check=True)
