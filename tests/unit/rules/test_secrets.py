import base64
import hashlib
import html
import json
import time
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mayday.errors import UsageError
from mayday.rules.approval import cover_ups
from mayday.rules.text import secrets
from mayday.rules.text.addresses import addresses
from mayday.tools.secrecy.vault import MisplacedSecret, Vault

PEM_BODY = base64.encodebytes(b"".join(hashlib.sha256(bytes([n])).digest() for n in range(4))).decode()
# «» marks what must be hidden. Everything else must stay.
FILES = {
    "env": "DB_PASSWORD=«hunterhunter»\nexport API_TOKEN='«two words here»'\nSMTP_PASS=«p(a)ss<w0rd» # mail\nPORT=80",
    "env with a sign in it": 'APP_KEY=«base64:abcDEF/ghi=»\nSECRET="«say \\"hi\\" twice»"\nPIN_PASSWORD=«4821»',
    "ini": "[db]\npassword = «correct horse battery»\nsmtp_pass = «lowercase»\n; password = «formerly»\nuser = app",
    "yaml": "db:\n  password: «open sesame»\n  token: '«abc def»'\n  host: db\n  client_secret: «quiet» # rotate",
    "yaml block": "private_key: |\n  «first line of it»\n  «second-line»\nname: shop\npassword:\n  «below-its-key»",
    "yaml list": "api_keys:\n  - «first-one»\n  - '«second-one»'\nhosts:\n  - alpha",
    "kubernetes": "env:\n  - name: DB_PASSWORD\n    value: «swordfish»\n  - name: MODE\n    value: production",
    "json": '{"user": "app", "password": "«a b, c»", "nested": {"apiKey":"«zzzzzzzz»"}, "port": 80}',
    "json in json": '{"body": "{\\"password\\": \\"«inner one»\\", \\"id\\": 7}"}',
    "toml": 'password = "«it is long»"\nsecret = """«triple quoted»"""\ntoken = """\n«on the next line»\n"""',
    "xml": '<password>«x y z»</password>\n<add key="DbPassword" value="«attribute»"/>\n<db password="«a b»"/>',
    "connection string": '<add connectionString="Server=db;User Id=app;Password=«semi»;Pooling=true"/>',
    "nginx": 'proxy_set_header X-Api-Key «letters»;\nset $api_secret "«a b c»";\n'
    'proxy_set_header Authorization "Basic «dXNlcjpwYXNz»";\nproxy_pass http://app:«pw»@127.0.0.1:81;',
    "redis": "requirepass «foobared»\nmasterauth «barfooed»\nuser app on >«aclpass» ~* +@all\nport 6379",
    "haproxy": "  user admin insecure-password «correcthorse»\n  stats auth admin:«batterystaple»\n"
    "  http-request set-header X-Api-Key «letters»\n  http-request set-header X-Token %[var(txn.token)]",
    "apache": 'RequestHeader set X-Api-Key "«letters»"\nHeader always set X-Frame-Options DENY',
    "broker": "bridge_psk «deadbeefcafe»\ntest = mosquitto_pub -h broker -P «published» -t up",
    "caddy": "  dns provider «a-token-of-plain-letters»\n  header_up X-Api-Key {env.KEY}",
    "code.js": "const a = process.env.DB_PASSWORD || '«fallen back»'\nconst port = process.env.PORT ?? '80'",
    "htpasswd": "ann:«$apr1$abcdefgh$0123456789abcdefghijk.»\nbob:{SHA}«W6ph5Mm5Pz8GgiULbPgzG37mj9g=»",
    "pgpass and netrc": "db:5432:shop:app:«elephant»\nmachine db login app password «mammoth»",
    "pem": "-----BEGIN PRIVATE KEY-----\n"
    + "".join(f"«{x}»\n" for x in PEM_BODY.split())
    + "-----END PRIVATE KEY-----",
    "dsn": "url = postgres://app:«p@ss/w:rd»@db:5432/shop\ncache = redis://:«onlypass»@cache\n"
    "go = app:«gopher»@tcp(db:3306)/shop\nsentry = https://«0123456789abcdefXYZ»@sentry.example/1",
    "url": "hook = https://api.example/v1?user=app&access_token=«tokenish»&page=2",
    "commands": "check = curl -s -u app:«curled» http://x\ndump = mysqldump -u app -p«dumped» shop\n"
    "run = tool --password «spaced» --verbose\nping = redis-cli -h db -a «pinged» ping",
    "systemd": 'Environment="DB_PASSWORD=«unitpass»"\nENV API_TOKEN «dockerish»',
    "code.php": "<?php\ndefine('DB_PASSWORD', '«php pass»');\n"
    "$cfg['password'] = '«another»';\n$a = ['secret' => \"«third»\"];",
    "code.py": 'SECRET_KEY = "«django-insecure-#a b»"\nconnect(user="app", password="«keyword»")\n'
    'TOKEN = os.environ.get("API_TOKEN", "«fallback»")\npassword: str = "«annotated»"',
    "code.php calls": '$a = new mysqli("db", "app", "«placed»", "shop");\n'
    "$b = new \\PDO('mysql:host=db;dbname=' . env('DB', 'x'), $c['user'], '«it\\'s, (odd)»', [1, 2]);\n"
    "$c = new PDO(\n  $dsn,\n  'app',\n  '«on its own line»'\n);\n"
    "mysqli_real_connect($link, 'db', 'app', '«fourth»');",
    "code.java": 'DriverManager.getConnection(url, "app", "«javanese»");\nsmtp.login("app", "«mailer»")\n'
    'get(url, auth=("app", "«tupled»"))',
    "oracle": "url=jdbc:oracle:thin:scott/«tiger»@//db:1521/shop\nrun = sqlplus -s scott/«lion»@db",
    "webhooks": "a = https://chat.example/hooks/«xkcdqwmzpfjrtubnvhgyeoails»\n"
    "ALERT_WEBHOOK=https://relay.example/in/«3f2b8c1e-77aa-4c1d-9e0f-5a6b7c8d9e0f»/send\n"
    "b = https://api.telegram.org/«bot12345:AAE-abc_DEF456ghi»/sendMessage",
    "code.sh": "PGPASSWORD=«shellish» psql shop",
}
LOGS = [
    "ERROR login failed: password=«hunter» user=ann",
    "GET /reset?token=«abcdef»&next=/ HTTP/1.1",
    "headers: {'Authorization': 'Token «lettersonly»', 'Accept': '*/*'}",
    "Cookie: «sessionid=k2j3h4g5f6d7»; theme=dark",
    "X-Api-Key: «lettersonly»",
    "cannot connect to mysql://app:«pw»@db/shop",
    '    connect(password="«in a traceback»")',
    "CREATE USER app WITH PASSWORD '«in sql»'",
    "#0 db.php(3): PDO->__construct('mysql:host=db', 'app', '«traced»')",
    "HTTPSConnectionPool(host='hooks.slack.com', port=443): failed with url: /services/«T01AB/B01AB/abcDEFghiJKL» (x)",
    "HTTPSConnectionPool(host='chat.example', port=443): failed with url: /hooks/«xk3jd8s7-fh2kd9s0a1mznq» (x)",
    r'{"to": "https:\/\/hooks.slack.com\/services\/«T01AB\/B01AB\/abcDEFghiJKL»"}',
    r'{"to": "https:\/\/chat.example\/hooks\/«xk3jd8s7fh2kd9s0a1mznq»"}',
    '$a = new MySQLi("db", "app", "«any case»"); $b = new pdo($dsn, "app", "«lower case»");',
    'cx_Oracle.connect("app", "«second»", "db"); oracledb.connect("app/«slashed»@db/shop")',
    "npm ERR! «npm_" + "aB3" * 12 + "» is revoked",
    "using «ghp_" + "aB3" * 12 + "» to clone",
]
ORDINARY = {
    "config": [
        "max_tokens = 100000",
        "webhook = https://shop.example/webhooks/payment-succeeded-v2/orderStatusChanged",
        "url = jdbc:oracle:thin:@//db:1521/shop",
        "server_tokens build;",
        "proxy_pass backend01;",
        "fastcgi_pass unix:/run/php/php8.2-fpm.sock;",
        "ssl_certificate_key /etc/ssl/private/site.key;",
        "password_file = /run/secrets/db",
        "password = ${DB_PASSWORD}",
        "password: '{{ vault_password }}'",
        "password =",
        "PASSWORD_MIN_LENGTH=12",
        "CACHE_KEY=users",
        "PasswordAuthentication no",
        'auth_basic "Staff only";',
        "token_url = https://login.example/token",
        "session_timeout = 30m",
        "# The password is kept elsewhere",
        "Token expired or revoked",
        'SECRET_KEY = os.environ["SECRET_KEY"]',
        '    "PASSWORD": env("DB_PASSWORD"),',
        "PASSWORD = DB_PASSWORD",
        '<input type="password" name="password" id="password">Enter',
        "root /usr/lib/python3/distpackages/x86/static/files;",
        "url = http://db:5432/path/to/ann@example.com",
        "# AUTH <password> as usual",
        "url = http://127.0.0.1:@PORT@/v1",
        "id = 00000000000000000000000000000000",
        "secrets:\n  db:\n    file: ./db.txt",
    ],
    "code": [
        "def login(user, password=None, token: str = ''):",
        "password = request.form['password']",
        "token = sha256_digest1",
        'new mysqli("db", "app", $password, "shop"); new PDO("sqlite:shop.db"); f("a", "b", "c");',
        "self.password = password",
        'fields = ("password", "email")',
        'query = "password=" + quote(typed) + "&x"',
        'if token == "EOF":',
        "$password = $_POST['password'];",
        "class AbstractSingletonProxyFactoryBean2Adapter:",
        "for key in keys: pass",
        "self._dict[key] = values[-1]",
        "LOOKUP_KEY: Final[Literal[3]] = 3",
        'USER_SESSION_KEY = "shop.user"',
        'url = f"postgres://{user}:{password}@{host}/shop"',
    ],
    "output": [
        'FATAL: password authentication failed for user "app"',
        "KeyError: 'password'",
        "invalid token: expired",
        "401 Basic authentication required",
        "ERROR missing key page_size in session",
        "task-scheduler sk-learn-pipeline-runner failed",
    ],
}


def open_vault(folder):
    return Vault(folder / "vault.json", lambda data: hashlib.sha256(data).hexdigest(), True)


@pytest.fixture
def vault(tmp_path):
    return open_vault(tmp_path)


def plain(marked):
    return marked.replace("«", "").replace("»", "")


def blotted(marked):
    return "".join("█" if at % 2 else piece for at, piece in enumerate(marked.replace("»", "«").split("«")))


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("name", FILES)
def test_a_files_secrets_are_hidden_line_by_line_and_nothing_else_is(vault, name, newline):
    origin, text = "code" if name.startswith("code.") else "config", plain(FILES[name])
    vault.learn_file(name, text.replace("\n", newline).encode(), origin)
    shown = [vault.redact(line, origin) for line in text.split("\n")]
    assert secrets.HANDLE.sub("█", "\n".join(shown)) == blotted(FILES[name])
    assert [vault.reveal(name, line, [], origin) for line in shown] == text.split("\n")
    assert [vault.redact(line, "code") for line in shown] == shown


@pytest.mark.parametrize("line", [*LOGS, FILES["pem"]])
def test_a_secret_that_no_file_holds_is_hidden_in_a_log(vault, line):
    assert secrets.HANDLE.sub("█", vault.redact(plain(line))) == blotted(line)


@pytest.mark.parametrize(("origin", "text"), [(origin, text) for origin in ORDINARY for text in ORDINARY[origin]])
def test_an_ordinary_line_is_left_alone(vault, origin, text):
    vault.learn_file("file", text.encode(), origin)
    assert vault.redact(text, origin) == text


SECRET = "Tr0ub4dor&3 <horse>/staple"


@pytest.mark.parametrize(
    "form",
    [
        SECRET,
        quote(SECRET, safe=""),
        html.escape(SECRET),
        SECRET.encode().hex(),
        f"{SECRET[:7]}...",
        SECRET[:10],
        f"…{SECRET[-7:]}",
        SECRET[-18:],
        *(base64.b64encode(f"{user}:{SECRET}".encode()).decode() for user in ("a", "an", "ann")),
    ],
)
def test_a_known_secret_is_hidden_encoded_or_cut_short(vault, form):
    vault.learn_line(".env", f'PASSWORD="{SECRET}"')
    left = secrets.HANDLE.sub("", vault.redact(f"got {form}")).removeprefix("got ").strip(".…")
    assert len(left) <= len(form) / 4


def test_an_everyday_password_is_hidden_beside_its_key_alone(vault):
    vault.learn_file(".env", b"DB_PASSWORD=postgres\nAPI_TOKEN=production-east", "config")
    assert "postgres" not in vault.redact("DB_PASSWORD=postgres")
    assert vault.redact("postgres is down in production") == "postgres is down in production"


def test_a_secret_longer_than_a_glance_is_hidden_to_its_end(vault):
    assert secrets.HANDLE.sub("█", vault.redact(f'token = "{"ab cd " * 3000}"', "config")) == 'token = "█"'


def test_a_secret_stays_hidden_after_a_restart_and_a_newer_vault_is_refused(vault, tmp_path):
    vault.learn_line(".env", "PASSWORD=hunterhunter")
    vault.save()
    assert "hunter" not in open_vault(tmp_path).redact("bad value hunterhunter")
    (tmp_path / "vault.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(UsageError, match="newer Mayday"):
        open_vault(tmp_path)


def test_a_handle_goes_back_only_to_its_own_key(vault):
    vault.learn_line(".env", "DB_PASSWORD=hunterhunter")
    handle = vault.handle("hunterhunter")
    assert vault.reveal(".env", f"DB_PASSWORD={handle}", ["DB_PASWORD=hunterhunter"]) == "DB_PASSWORD=hunterhunter"
    for path, line in [(".env", f"TITLE={handle}"), ("index.html", f"DB_PASSWORD={handle}"), (".env", handle)]:
        with pytest.raises(MisplacedSecret):
            vault.reveal(path, line, ["DB_PASSWORD=hunterhunter"] if path == ".env" else [])


@given(
    key=st.sampled_from(["password", "DB_PASSWORD", "api_key", "clientSecret"]),
    shape=st.sampled_from(['{}="{}"', "{} = '{}'", '"{}": "{}",', "{}: '{}'"]),
    value=st.from_regex(r"[a-z]{3}[a-zA-Z0-9 !#%&()*+,./;=?@^_~é-]{3,40}[0-9]", fullmatch=True),
)
def test_any_quoted_secret_is_hidden_everywhere_and_comes_back_whole(tmp_path_factory, key, shape, value):
    vault, line = open_vault(tmp_path_factory.getbasetemp() / "absent"), shape.format(key, value)
    vault.learn_line("file", line)
    shown = vault.redact(line, "config")
    assert shown == shape.format(key, vault.handle(value))
    assert value not in vault.redact(f"ERROR cannot use {value} here")
    assert vault.reveal("file", shown, [line]) == line


@pytest.mark.parametrize(
    ("line", "wanted"),
    [
        ("DATABASE_URL=postgres://app:p@ss@db.internal:5432/shop", "db.internal:5432/shop"),
        ("proxy_pass http://10.0.0.9:8080/;", "10.0.0.9:8080"),
        ("proxy_pass elsewhere;", "elsewhere"),
        ("    server backend2 weight=2;", "backend2"),
        ("DB_HOST=replica", "replica"),
        ('"dbHost": "replica",', "replica"),
        ("<host>replica</host>", "replica"),
        ("define('DB_HOST', 'replica');", "replica"),
        ("replicaof other 6379", "other"),
        ("port = 5433", "5433"),
        ("path = data/other.sqlite3", "data/other.sqlite3"),
        ("listen [::1]:81;", "[::1]:81"),
    ],
)
def test_an_address_is_found(line, wanted):
    assert wanted in addresses(line)


@pytest.mark.parametrize(
    ("line", "code"),
    [
        ("timeout = 30", False),
        ("support = yes please", False),
        ("transport: smtp", False),
        ("message = the server is down", False),
        ("server {", False),
        ("proxy_set_header Host $host;", False),
        ("version = 1.2.3.4.5", False),
        ("import json", True),
        ("export default report", True),
        ("rows = self.db", True),
        ("connect(host=host, port=settings.PORT)", True),
        ("head = text[start:100]", True),
        ("from django.test import Client", True),
        ('print(f"{total:10.2f} {name:20}")', True),
    ],
)
def test_an_ordinary_line_holds_no_address(line, code):
    assert addresses(line, code) == set()


@pytest.mark.parametrize(
    "piece",
    [
        "a",
        "a.",
        "a-",
        " ",
        "\t",
        "1.",
        "key=",
        "password ",
        'token="',
        "://a:",
        "a:",
        "\\",
        "sk-",
        "eyJ-",
        "curl ",
        "'",
        "host ",
    ],
)
def test_no_pattern_is_quadratic_in_a_lines_length(vault, piece):
    vault.learn_line(".env", "PASSWORD=hunterhunter")

    def cost(length):
        line, began = "password=x " + piece * (length // len(piece)), time.thread_time()
        vault.learn_line("file", line)
        vault.redact(line, "config"), addresses(line), addresses(line, True)
        cover_ups.silences(cover_ups.active([line])), cover_ups.guards([line]), cover_ups.disabled_guards([line])
        list(cover_ups.limits(line)), cover_ups.successes([line]), cover_ups.mentions([line], "Welcome")
        return time.thread_time() - began

    # Processor time, and a ratio: ten times the length would cost a hundred times as much.
    assert cost(40_000) < 35 * max(cost(4_000), 0.005)


@pytest.mark.parametrize("cut", [slice(0, -1), slice(1, None), slice(0, 12), slice(8, None), slice(1, -1)])
def test_a_piece_of_a_handle_is_never_written(vault, cut):
    vault.learn_line("conf", old := "password = hunterhunter")
    with pytest.raises(MisplacedSecret, match="only a piece"):
        vault.reveal("conf", f"password = {vault.handle('hunterhunter')[cut]}", [old])
    for ordinary in ("ids = [1, 12345678]", "name = keys[secret]"):
        assert vault.reveal("conf", ordinary, [old]) == ordinary
