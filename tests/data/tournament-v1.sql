PRAGMA application_id = 1396920385;
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE blocks (
    first TEXT, second TEXT, start INTEGER, stop INTEGER,
    wins INTEGER, ties INTEGER, losses INTEGER, games BLOB, sums TEXT,
    PRIMARY KEY (first, second, start));
INSERT INTO "blocks" VALUES('a','b',0,1,1,0,1,X'780163666062F8FF9F81010007250204','{"points": [[[1, 1, 1, 1, 0, 0, 0], [0, 0, 0, 0, 1, 0, 0]], [[1, 1, 1, 0, 0, 0, 0], [0, 0, 0, 1, 1, 0, 0]]], "seconds": [0.019121005001125013, 0.004878079001173319], "plays": [36, 36]}');
INSERT INTO "blocks" VALUES('a','b',1,4,5,0,1,X'780163656062F8F19F8181054883203394060027C10212','{"points": [[[2, 2, 3, 3, 5, 0, 0], [1, 0, 0, 0, 2, 0, 0]], [[1, 1, 2, 1, 6, 0, 0], [2, 2, 1, 2, 0, 0, 0]]], "seconds": [0.00024770999925749493, 0.00022957800320000388], "plays": [108, 108]}');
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
INSERT INTO "records" VALUES('a','b',0,0,'{"version":1,"rules":{},"players":["a","b"],"seed":11991725312645396027,"decks":["2b 5b 1s 2s 3s 7d 3d 9d 7b 3b 8c 6b 9c 1d 4c 10d 1b 6s 6c 9b 9s 2c 1c 10c 7c 10b 7s 4d 8s 5d 4b 5c 4s 5s 3c 2d 10s 8b 6d 8d"],"moves":["7dx2b+5b","3bx1s+2s","3s","7b","3dx3s","9d","9cx9d","10d","8c","1d","6b","4c","1bx1d","9b","6sx6b","2c","6cx2c+4c","9sx9b","7cx7b","4d","10cx10d","7s","1c","10b","5dx4d+1c","5c","8sx8c","4s","4bx4s","5sx5c","10sx10b","8d","3c","6d","2d","8bx8d"],"result":{"end":"finished","totals":[4,1],"winner":0},"metadata":{"deal":0,"game":0,"seeds":[683541370,868457064]}}');
INSERT INTO "records" VALUES('a','b',0,1,'{"version":1,"rules":{},"players":["b","a"],"seed":11991725312645396027,"decks":["2b 5b 1s 2s 3s 7d 3d 9d 7b 3b 8c 6b 9c 1d 4c 10d 1b 6s 6c 9b 9s 2c 1c 10c 7c 10b 7s 4d 8s 5d 4b 5c 4s 5s 3c 2d 10s 8b 6d 8d"],"moves":["3sx1s+2b","7bx2s+5b","7d","3b","3dx3b","9d","6b","4c","8c","10dx4c+6b","9cx9d","1d","6c","9bx1d+8c","6sx6c","9s","1b","2c","10cx7d+2c+1b","10b","7c","7sx7c","1c","4d","5dx4d+1c","5s","8s","5cx5s","4b","4sx4b","3c","8dx8s","2d","8b","10sx10b","6d"],"result":{"end":"finished","totals":[3,2],"winner":0},"metadata":{"deal":0,"game":1,"seeds":[117869996,1961136969]}}');
COMMIT;
