"""Build input files in memory, for the tests of `io` and `ingest`."""

import csv
import io
import json
import tarfile
import zipfile

import openpyxl
import polars as pl

V1_DATE = "Wed Jan 01 12:00:00 +0000 2020"
V1_USER = {
    "id_str": "7",
    "screen_name": "ann",
    "description": None,
    "followers_count": 3,
    "verified": False,
}
V2_USER = {
    "id": "7",
    "username": "ann",
    "description": "",
    "verified": False,
    "public_metrics": {"followers_count": 3},
}


def to_json_lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def to_zip(files):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return stream.getvalue()


def to_tar(files):
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode="w:gz") as archive:
        for name, content in files.items():
            data = content if isinstance(content, bytes) else content.encode()
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return stream.getvalue()


def build_v1_post(post_id, **fields):
    return {"id_str": post_id, "created_at": V1_DATE, "user": V1_USER, **fields}


V1_POSTS = [
    build_v1_post("10000000003", text="cu…", extended_tweet={"full_text": "@bob cut &amp; whole"}),
    build_v1_post(
        "10000000002",
        text="RT @bob: sh…",
        retweeted_status={"full_text": "shared", "user": {"id_str": "8", "screen_name": "bob"}},
    ),
    build_v1_post("10000000001", text="yes", in_reply_to_status_id=5),
]
CRESCI_FILES = {
    "users.csv": b'"id","name","default_profile","verified","description","updated"\n'
    b'"{0}","A\0","1",,"back\\","2015-02-14 10:54:49"\n"{0}0",NULL,,,"\xff",NULL\n',
    "tweets.csv": b'"text","user_id","created_at","retweeted_status_id","in_reply_to_status_id"\n'
    + f'"@a &amp; b","{{0}}","{V1_DATE}","0","0"\n'.encode(),
    "followers.csv": b'"source_id","target_id"\n"1","2"\n"1","999"\n',
}


def build_cresci_group(account_id, directory=""):
    return {
        directory + name: content.replace(b"{0}", account_id)
        for name, content in CRESCI_FILES.items()
    }


def build_bot_repository_archive(name, labels):
    users = [
        {"created_at": V1_DATE, "user": V1_USER | {"id_str": account_id}} for account_id in labels
    ]
    tsv = "".join(
        f"{account_id}\t{label}\n" for account_id, label in (labels | {"99": "bot"}).items()
    )
    return to_tar({f"{name}.tsv": tsv, f"{name}_tweets.json": json.dumps(users)})


def to_workbook(**sheets):
    workbook, stream = openpyxl.Workbook(), io.BytesIO()
    for name, rows in sheets.items():
        sheet = workbook.create_sheet(name)
        for row in rows:
            sheet.append(row)
    workbook.save(stream)
    return stream.getvalue()


def to_csv(*rows, separator=","):
    text = io.StringIO()
    headers = [*dict.fromkeys(name for row in rows for name in row)]
    writer = csv.DictWriter(text, headers, delimiter=separator)
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def to_parquet(rows):
    stream = io.BytesIO()
    pl.DataFrame(rows).write_parquet(stream)
    return stream.getvalue()
