PRAGMA application_id = 1396920385;
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE blocks (
    first TEXT, second TEXT, start INTEGER, stop INTEGER,
    wins INTEGER, ties INTEGER, losses INTEGER, games BLOB, sums TEXT,
    PRIMARY KEY (first, second, start));
INSERT INTO "blocks" VALUES('g','net',0,1,0,1,1,X'780163606064F8FD9F81010006F701FC','{"points": [[[0, 0, 1, 1, 0, 0, 0], [1, 1, 0, 0, 0, 0, 0]], [[1, 1, 1, 1, 1, 0, 0], [0, 0, 0, 0, 0, 0, 0]]], "seconds": [0.28713635200028875, 0.31149736600036704], "plays": [36, 36]}');
INSERT INTO "blocks" VALUES('g','net',1,2,0,0,2,X'7801FBF19F81E10F10030015AE03F3','{"points": [[[0, 0, 0, 0, 0, 0, 0], [1, 0, 1, 1, 5, 0, 0]], [[1, 0, 0, 0, 5, 0, 0], [0, 0, 1, 1, 0, 0, 0]]], "seconds": [0.26162112500151125, 0.2545224840009723], "plays": [36, 36]}');
CREATE TABLE bots (
    name TEXT PRIMARY KEY, spec TEXT NOT NULL, fingerprint TEXT NOT NULL,
    being_replaced INTEGER NOT NULL DEFAULT 0, start_failure TEXT, start_output TEXT);
INSERT INTO "bots" VALUES('net','PpoAgent object 796d781833e11db4','6836e30e52bbe589ed2a6d4a9a7ca46d95a4797be8f041c9b2f6bf66365d2113',0,NULL,NULL);
INSERT INTO "bots" VALUES('g','GreedyAgent object 1b472b9dc7b54c42','609e13accf89836ab57b2d431cb94f625aba82d2c7efe8aca352f90c2a0ba8a9',0,NULL,NULL);
CREATE TABLE forfeits (
    first TEXT, second TEXT, deal INTEGER, game INTEGER,
    bot TEXT, seat INTEGER, kind TEXT, reason TEXT, output TEXT, record TEXT,
    PRIMARY KEY (first, second, deal, game));
CREATE TABLE plan (json TEXT NOT NULL);
INSERT INTO "plan" VALUES('{"rules": {"players": 4, "teams": true, "hand_size": 9, "table_size": 4, "redeal": "four_of_a_kind", "capture": "match", "single_first": true, "ace_takes_all": false, "ace_blocked_by_ace": false, "ace_sweep_scores": true, "last_sweep_scores": false, "primiera_needs_all_suits": true, "napola": false, "re_bello": false, "misere": false, "target": null}, "seed": 1, "deals": 2, "limits": {"move_time": 5.0, "game_time": null, "start_time": 60.0}, "withdraw_after": 10, "names": ["net", "g"], "gauntlet": [], "groups": {}}');
CREATE TABLE records (
    first TEXT, second TEXT, deal INTEGER, game INTEGER, record TEXT,
    PRIMARY KEY (first, second, deal, game));
INSERT INTO "records" VALUES('g','net',0,0,'{"version":1,"rules":{"players":4,"hand_size":9},"players":["g","net","g","net"],"seed":11991725312645396027,"decks":["2b 5b 1s 2s 3s 7d 3d 9d 7b 3b 8c 6b 9c 1d 4c 10d 1b 6s 6c 9b 9s 2c 1c 10c 7c 10b 7s 4d 8s 5d 4b 5c 4s 5s 3c 2d 10s 8b 6d 8d"],"moves":["7dx2b+5b","1dx1s","10b","2dx2s","9c","2c","10cx10b","10s","9dx9c","10dx10s","8s","8dx8s","8c","9s","4b","6dx2c+4b","3b","6c","1c","4sx1c+3b","6bx6c","1b","5d","5cx5d","3s","4cx3s+1b","4d","5s","3d","6s","7sx3d+4d","3c","7b","9bx9s","7cx7b","8bx8c"],"result":{"end":"finished","totals":[2,2],"winner":null},"metadata":{"deal":0,"game":0,"seeds":[815209171,753442971,1955526776,51608802]}}');
INSERT INTO "records" VALUES('g','net',0,1,'{"version":1,"rules":{"players":4,"hand_size":9},"players":["net","g","net","g"],"seed":11991725312645396027,"decks":["2b 5b 1s 2s 3s 7d 3d 9d 7b 3b 8c 6b 9c 1d 4c 10d 1b 6s 6c 9b 9s 2c 1c 10c 7c 10b 7s 4d 8s 5d 4b 5c 4s 5s 3c 2d 10s 8b 6d 8d"],"moves":["7dx2s+5b","1dx1s","10c","2dx2b","3s","10dx10c","4b","4sx4b","3dx3s","9b","7c","10s","9dx9b","9s","7sx7c","8b","8cx8b","4c","4dx4c","5s","6b","6sx6b","5dx5s","5c","7b","2c","10bx10s","3c","3bx3c","1b","1cx1b","8d","9cx9s","6c","8sx8d","6dx6c"],"result":{"end":"finished","totals":[5,0],"winner":0},"metadata":{"deal":0,"game":1,"seeds":[1133399800,285047307,1987794777,1588947971]}}');
COMMIT;
