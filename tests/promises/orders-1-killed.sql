-- The stand-in's orders at the moment of journal-1-killed.sql.
DELETE FROM T_ORD_H;
DELETE FROM T_ORD_L;
INSERT INTO T_ORD_H VALUES
    (1, 1, 'X', 20200101, 100, 'OLD'),
    (2, 1, 'O', 20200101, 100, 'OLD'),
    (3, 1, 'O', 20261229, 215, 'W1MB0NC9KC80PQFBBA24'),
    (4, 1, 'I', 20261229, 0, 'W1MB0NCAJJKCKH1Y8YC7'),
    (5, 1, 'I', 20261229, 0, 'W1MB0NCAK696K18SPC4J'),
    (6, 1, 'O', 20261229, 1315, 'W1MB0NCARG6GYMC7AMJN'),
    (7, 1, 'I', 20261229, 0, 'W1MB0NCAXGVZWXQ43NTT');
INSERT INTO T_ORD_L VALUES
    (1, 1, 'A', 1, 100),
    (2, 1, 'A', 1, 100),
    (3, 1, 'A', 2, 100),
    (3, 2, 'B', 3, 5),
    (5, 1, 'A', 12, 100),
    (5, 2, 'B', 3, 5),
    (6, 1, 'A', 13, 100),
    (6, 2, 'B', 3, 5),
    (7, 1, 'A', 14, 100),
    (7, 2, 'B', 3, 5);
