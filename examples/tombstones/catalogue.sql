CREATE TABLE albums (id int GENERATED ALWAYS AS IDENTITY (START 71) PRIMARY KEY, title text NOT NULL);
CREATE TABLE songs (album_id int REFERENCES albums, title text, PRIMARY KEY (album_id, title));
