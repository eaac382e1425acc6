PRAGMA application_id = 1396920385;
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE blocks (
    first TEXT, second TEXT, start INTEGER, stop INTEGER,
    wins INTEGER, ties INTEGER, losses INTEGER, games BLOB, sums TEXT,
    PRIMARY KEY (first, second, start));
INSERT INTO "blocks" VALUES('a','b',0,1,2,0,0,X'780163656062600562000054000F','{"points": [[[1, 1, 1, 1, 1, 0, 0], [0, 0, 0, 0, 0, 0, 0]], [[0, 0, 0, 0, 0, 0, 0], [1, 1, 1, 1, 1, 0, 0]]], "seconds": [0.0008363039999039756, 0.0718493119991308], "plays": [36, 36]}');
INSERT INTO "blocks" VALUES('a','b',1,3,3,0,1,X'78016366606260606062FCF79F818119C806000F72020B','{"points": [[[0, 0, 1, 0, 0, 0, 0], [1, 1, 0, 1, 0, 0, 0]], [[0, 0, 0, 0, 0, 0, 0], [1, 0, 1, 1, 0, 0, 0]]], "seconds": [0.0009683070002211025, 0.030680560000519108], "plays": [54, 54]}');
INSERT INTO "blocks" VALUES('a','b',3,4,2,0,0,X'7801636660626004620000340009','{"points": [[[0, 0, 1, 1, 2, 0, 0], [1, 0, 0, 0, 0, 0, 0]], [[0, 0, 1, 0, 1, 0, 0], [1, 1, 0, 0, 1, 0, 0]]], "seconds": [0.0006010360002619564, 0.018301356000392843], "plays": [36, 36]}');
INSERT INTO "blocks" VALUES('a','b',4,6,2,0,2,X'780163606062FCF79F8181858189E10F9006001E2F0402','{"points": [[[1, 1, 1, 1, 1, 0, 0], [0, 0, 0, 0, 1, 0, 0]], [[1, 1, 1, 1, 0, 0, 0], [0, 0, 0, 0, 0, 0, 0]]], "seconds": [0.0009135729990248365, 0.03566477799904533], "plays": [55, 54]}');
CREATE TABLE bots (
    name TEXT PRIMARY KEY, spec TEXT NOT NULL, fingerprint TEXT NOT NULL,
    being_replaced INTEGER NOT NULL DEFAULT 0, start_failure TEXT, start_output TEXT);
INSERT INTO "bots" VALUES('a','greedy','1d9ff0629aec2157c234b6638c99cb5b982be8e99d46584eebd0d66315e8483f',0,NULL,NULL);
INSERT INTO "bots" VALUES('b','exec:python3 -S -m stored_bot 1','bb4ba7eb8cf86706e3b38f8db32ad83c1d13c74858b597bb3b3cff256959e5c6',0,NULL,NULL);
INSERT INTO "bots" VALUES('c','exec:python3 -S -m stored_bot 2','d5c52ccf0b013e7b018aa2bff7b005dd409d77f50d7e88e4190b91aa9d0029e2',0,'speaks protocol 2, and this release speaks 1','');
CREATE TABLE forfeits (
    first TEXT, second TEXT, deal INTEGER, game INTEGER,
    bot TEXT, seat INTEGER, kind TEXT, reason TEXT, output TEXT, record TEXT,
    PRIMARY KEY (first, second, deal, game));
INSERT INTO "forfeits" VALUES('a','b',1,1,'b',0,'crash','enough','','{"version":1,"rules":{},"players":["b","a"],"seed":17973653983829310198,"decks":["2s 5b 1d 4d 2c 5d 4b 7b 4s 6d 1b 6c 9b 3c 8b 8d 10s 2d 1c 7c 9c 1s 3d 9d 2b 6s 5s 5c 4c 9s 3b 10d 7s 3s 8c 10c 7d 10b 8s 6b"],"moves":[],"result":{"end":"forfeit","totals":[0,0],"winner":1,"side":0,"reason":"enough"},"metadata":{"deal":1,"game":1,"seeds":[233845000,1558333547]}}');
INSERT INTO "forfeits" VALUES('a','b',4,0,'b',1,'crash','enough','','{"version":1,"rules":{},"players":["a","b"],"seed":5532891342938368705,"decks":["2b 6c 10s 1b 2s 5s 9b 10b 6b 3s 4d 9s 1s 6d 1c 5d 3b 6s 8s 8d 7s 3d 1d 3c 10c 7d 2c 4s 9c 8c 10d 7b 9d 4b 5c 4c 2d 5b 7c 8b"],"moves":["9bx6c+1b+2b"],"result":{"end":"forfeit","totals":[0,0],"winner":0,"side":1,"reason":"enough"},"metadata":{"deal":4,"game":0,"seeds":[1546721463,867087515]}}');
CREATE TABLE plan (json TEXT NOT NULL);
INSERT INTO "plan" VALUES('{"rules": {"players": 2, "teams": false, "hand_size": 3, "table_size": 4, "redeal": "four_of_a_kind", "capture": "match", "single_first": true, "ace_takes_all": false, "ace_blocked_by_ace": false, "ace_sweep_scores": true, "last_sweep_scores": false, "primiera_needs_all_suits": true, "napola": false, "re_bello": false, "misere": false, "target": null}, "seed": 1, "deals": 6, "limits": {"move_time": 5.0, "game_time": null, "start_time": 60.0}, "withdraw_after": 0, "names": ["a", "b", "c"], "gauntlet": [], "groups": {}}');
CREATE TABLE records (
    first TEXT, second TEXT, deal INTEGER, game INTEGER, record TEXT,
    PRIMARY KEY (first, second, deal, game));
INSERT INTO "records" VALUES('a','b',0,0,'{"version":1,"rules":{},"players":["a","b"],"seed":11991725312645396027,"decks":["2b 5b 1s 2s 3s 7d 3d 9d 7b 3b 8c 6b 9c 1d 4c 10d 1b 6s 6c 9b 9s 2c 1c 10c 7c 10b 7s 4d 8s 5d 4b 5c 4s 5s 3c 2d 10s 8b 6d 8d"],"moves":["7dx2b+5b","9d","3dx1s+2s","3b","3sx3b","7b","9cx9d","1d","8cx1d+7b","10d","6b","4c","6sx6b","2c","6cx2c+4c","9s","1b","9bx9s","10cx10d","4d","1cx1b","7s","7cx7s","10b","4bx4d","5c","5dx5c","4s","8s","5s","10sx10b","6d","3c","8dx8s","2d","8bx2d+6d"],"result":{"end":"finished","totals":[5,0],"winner":0},"metadata":{"deal":0,"game":0,"seeds":[683541370,868457064]}}');
INSERT INTO "records" VALUES('a','b',0,1,'{"version":1,"rules":{},"players":["b","a"],"seed":11991725312645396027,"decks":["2b 5b 1s 2s 3s 7d 3d 9d 7b 3b 8c 6b 9c 1d 4c 10d 1b 6s 6c 9b 9s 2c 1c 10c 7c 10b 7s 4d 8s 5d 4b 5c 4s 5s 3c 2d 10s 8b 6d 8d"],"moves":["3dx1s+2s","7bx2b+5b","7d","3b","3sx3b","9d","8c","4c","9cx9d","10d","6b","1d","6cx6b","9bx1d+8c","6s","9s","1b","2c","1cx1b","7sx7d","7c","10bx10d","10cx4c+6s","4d","5d","5sx5d","8s","4sx4d","4b","5c","2dx2c","8dx8s","3c","8bx3c+5c","10s","6d"],"result":{"end":"finished","totals":[0,5],"winner":1},"metadata":{"deal":0,"game":1,"seeds":[117869996,1961136969]}}');
COMMIT;
