PRAGMA application_id = 1396920385;
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE blocks (
    first TEXT, second TEXT, start INTEGER, stop INTEGER,
    wins INTEGER, ties INTEGER, losses INTEGER, games BLOB, sums TEXT,
    PRIMARY KEY (first, second, start));
INSERT INTO "blocks" VALUES('a','b',0,1,1,0,1,X'780163666062F8F39F81010007190201','{"points": [[[1, 0, 1, 1, 0, 0, 0], [0, 0, 0, 0, 0, 0, 0]], [[1, 1, 1, 1, 1, 0, 0], [0, 0, 0, 0, 1, 0, 0]]], "seconds": [0.016531162998944637, 0.007153910000852193], "plays": [36, 36]}');
INSERT INTO "blocks" VALUES('a','b',1,2,1,1,0,X'7801636060044226060000160005','{"points": [[[0, 1, 1, 1, 0, 0, 0], [1, 0, 0, 0, 2, 0, 0]], [[0, 0, 1, 0, 1, 0, 0], [1, 1, 0, 1, 0, 0, 0]]], "seconds": [0.00023176200329544372, 0.000216262002595613], "plays": [36, 36]}');
INSERT INTO "blocks" VALUES('a','b',2,4,4,0,0,X'78016364600243162009C20000A80014','{"points": [[[1, 1, 2, 2, 0, 0, 0], [1, 0, 0, 0, 0, 0, 0]], [[0, 0, 1, 0, 1, 0, 0], [2, 2, 1, 2, 1, 0, 0]]], "seconds": [0.00023871800112829078, 0.00022871999954077182], "plays": [72, 72]}');
CREATE TABLE bots (
    name TEXT PRIMARY KEY, spec TEXT NOT NULL, fingerprint TEXT NOT NULL,
    being_replaced INTEGER NOT NULL DEFAULT 0, start_failure TEXT, start_output TEXT);
INSERT INTO "bots" VALUES('a','greedy','1d9ff0629aec2157c234b6638c99cb5b982be8e99d46584eebd0d66315e8483f',0,NULL,NULL);
INSERT INTO "bots" VALUES('b','random','6db66a95d15e01da5c9fd85ed5d7e4fcc0632ad95a2740a045af5be5abf6ea2a',0,NULL,NULL);
CREATE TABLE forfeits (
    first TEXT, second TEXT, deal INTEGER, game INTEGER,
    bot TEXT, seat INTEGER, kind TEXT, reason TEXT, output TEXT, record TEXT,
    PRIMARY KEY (first, second, deal, game));
CREATE TABLE plan (json TEXT NOT NULL);
INSERT INTO "plan" VALUES('{"rules": {"players": 2, "teams": false, "hand_size": 3, "table_size": 4, "redeal": "four_of_a_kind", "capture": "match", "single_first": true, "ace_takes_all": false, "ace_blocked_by_ace": false, "ace_sweep_scores": true, "last_sweep_scores": false, "primiera_needs_all_suits": true, "napola": false, "re_bello": false, "misere": false, "target": null}, "seed": 1, "deals": 4, "limits": {"move_time": 5.0, "game_time": null, "start_time": 60.0}, "withdraw_after": 10, "names": ["a", "b"], "gauntlet": [], "groups": {}}');
CREATE TABLE records (
    first TEXT, second TEXT, deal INTEGER, game INTEGER, record TEXT,
    PRIMARY KEY (first, second, deal, game));
INSERT INTO "records" VALUES('a','b',0,0,'{"version":1,"rules":{},"players":["a","b"],"seed":11991725312645396027,"decks":["2b 5b 1s 2s 3s 7d 3d 9d 7b 3b 8c 6b 9c 1d 4c 10d 1b 6s 6c 9b 9s 2c 1c 10c 7c 10b 7s 4d 8s 5d 4b 5c 4s 5s 3c 2d 10s 8b 6d 8d"],"moves":["7dx2b+5b","9d","3dx1s+2s","3b","3sx3b","7b","9cx9d","4c","8c","1d","6b","10dx4c+6b","1bx1d","9s","6s","9bx9s","6cx6s","2c","7cx7b","4d","10cx2c+8c","7s","1c","10b","8sx1c+7s","5s","5dx5s","4sx4d","4b","5c","10sx10b","8b","3c","8dx8b","2d","6dx2d+4b"],"result":{"end":"finished","totals":[3,0],"winner":0},"metadata":{"deal":0,"game":0,"seeds":[1982209575,1214597804]}}');
INSERT INTO "records" VALUES('a','b',0,1,'{"version":1,"rules":{},"players":["b","a"],"seed":11991725312645396027,"decks":["2b 5b 1s 2s 3s 7d 3d 9d 7b 3b 8c 6b 9c 1d 4c 10d 1b 6s 6c 9b 9s 2c 1c 10c 7c 10b 7s 4d 8s 5d 4b 5c 4s 5s 3c 2d 10s 8b 6d 8d"],"moves":["7dx2b+5b","3bx1s+2s","3s","9d","3dx3s","7b","8c","4c","9cx9d","10d","6b","1d","1bx1d","9b","6cx6b","9sx9b","6s","2c","10cx10d","7sx7b","1c","10bx4c+6s","7c","4d","5dx4d+1c","5s","4b","5cx5s","8sx8c","4sx4b","3c","8b","10sx3c+7c","8dx8b","2dx2c","6d"],"result":{"end":"finished","totals":[5,1],"winner":0},"metadata":{"deal":0,"game":1,"seeds":[190915493,1290039653]}}');
COMMIT;
