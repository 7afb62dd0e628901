CREATE TABLE albums (id int PRIMARY KEY, title text NOT NULL, synced boolean NOT NULL DEFAULT false);
CREATE TABLE songs (album_id int REFERENCES albums ON DELETE CASCADE, title text NOT NULL);

CREATE TABLE deleted_albums (id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, album_id int NOT NULL);
CREATE FUNCTION remember_deleted_album() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  INSERT INTO deleted_albums (album_id) VALUES (OLD.id);
  RETURN OLD;
END $$;
CREATE TRIGGER remember AFTER DELETE ON albums FOR EACH ROW EXECUTE FUNCTION remember_deleted_album();

INSERT INTO albums VALUES (1, 'Low Tide'), (2, 'High Water');
INSERT INTO songs VALUES (1, 'Ebb'), (1, 'Sand'), (2, 'Flood');
