import re

import pytest

from spectrebench._model.masking import MAY_HOLD_A_SECRET, is_secret, mask_text


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("PGPASSWORD", 1234),
        ("MYSQL_PWD", "abc"),
        ("REDISCLI_AUTH", "abc"),
        ("githubToken", "abc"),
        ("API_KEY", "123456789012"),
        ("DATABASE", "postgres://me:abc@db1/shop"),
        ("DATABASE", "host=db1 password=abc"),
        ("X", "9f86d081884c7d659a2feaa0c55ad015"),
        ("X", "wJalrXUtnF/K7MDENG/bPxRfiCY+AbCdE"),
        ("HEADER", "Bearer abcdefgh"),
    ],
)
def test_what_is_named_or_shaped_like_a_secret(name, value):
    assert is_secret(name, value)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("KEYS", 10_000_000),
        ("KEY_SIZE", 2048),
        ("MAX_TOKENS", 4096),
        ("BYPASS", "cache"),
        ("AUTH", "off"),
        ("CFLAGS", "-O2 -mindirect-branch=thunk -march=x86-64-v3"),
        ("MODEL", "llama-3.1-8b-instruct-q4_k_m"),
        ("DATA", "/srv/0123456789abcdef0123/Input1"),
        ("URL", "http://127.0.0.1:8080/a"),
    ],
)
def test_a_setting_stays_so_that_unlike_runs_are_not_pooled(name, value):
    assert not is_secret(name, value)


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("PGPASSWORD='a b' psql", "PGPASSWORD='***' psql"),
        ("mysql --password abc -e x", "mysql --password *** -e x"),
        ("curl https://me:abc@host/x?token=abc&n=1", "curl https://me:***@host/x?token=***&n=1"),
        ('{"http_s3_key" : "abc", "bs" : "4k"}', '{"http_s3_key" : "***", "bs" : "4k"}'),
        ('sh -c "X=1 SECRET=abc y"', 'sh -c "X=1 SECRET=*** y"'),
        ("id AKIAABCDEFGHIJKLMNOP used", "id *** used"),
    ],
)
def test_a_secret_in_a_text(text, masked):
    assert mask_text(text) == mask_text(masked) == masked and re.search(MAY_HOLD_A_SECRET, text)


def test_a_variables_name_is_no_secret():
    assert mask_text('PGPASSWORD="$PW" psql --password $PW') == 'PGPASSWORD="$PW" psql --password $PW'


@pytest.mark.parametrize(
    ("command", "masked"),
    [
        ("app --token abc --verbose", "app --token *** --verbose"),
        ("app -api-key 'a b' | wc", "app -api-key '***' | wc"),
        ("curl -u me:pw host", "curl -u me:*** host"),
        ("curl --user=me:pw -ume:pw", "curl --user=me:*** -ume:***"),
        ("docker run -u 1000:1000 app --max-tokens 100 --key 2 --token $TOKEN --auth off --token --next", None),
        ("sort -u http://host/file", None),
    ],
)
def test_a_secret_after_its_flag(command, masked):
    assert mask_text(command) == (masked or command)
