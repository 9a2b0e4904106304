BEGIN TRANSACTION;
CREATE TABLE lreap_changes (
    number INTEGER NOT NULL,
    kind TEXT NOT NULL,
    user_id TEXT,
    item_id TEXT,
    rating DOUBLE,
    event TEXT,
    time DOUBLE,
    cells TEXT,
    digest BLOB,
    user_hash BIGINT,
    PRIMARY KEY (number)
);
INSERT INTO "lreap_changes" VALUES(1,'event','ann','é0',5.0,NULL,1717236000.5,NULL,X'65DA689F04751B3B963DDC5F66602357',-8270052116146162779);
INSERT INTO "lreap_changes" VALUES(2,'event','ann','é1',NULL,'cart',1717236001.0,NULL,NULL,-8270052116146162779);
INSERT INTO "lreap_changes" VALUES(3,'event','bob','é0',1.0,'view',1717236002.0,NULL,X'F94D317E24DC72659203D9E712C6CDF8',8427126794534429842);
INSERT INTO "lreap_changes" VALUES(4,'remove','000','é1',NULL,NULL,NULL,NULL,NULL,6017608996816765744);
INSERT INTO "lreap_changes" VALUES(5,'forget','001',NULL,NULL,NULL,NULL,NULL,NULL,-7037197463851581736);
INSERT INTO "lreap_changes" VALUES(6,'item',NULL,'é2',NULL,NULL,NULL,'{"hidden": true}',NULL,NULL);
INSERT INTO "lreap_changes" VALUES(7,'item',NULL,'new',NULL,NULL,NULL,'{"title": "Sequel", "tags": ["a", "b"], "price": 2.5}',NULL,NULL);
CREATE TABLE lreap_store (
    version INTEGER NOT NULL,
    identity TEXT NOT NULL,
    last_number BIGINT NOT NULL
);
INSERT INTO "lreap_store" VALUES(1,'680a00a022b618fd11810c338e7da789',7);
CREATE INDEX ix_lreap_changes_digest ON lreap_changes (digest);
CREATE INDEX ix_lreap_changes_user_hash ON lreap_changes (user_hash);
COMMIT;
